#include "remedy/render/commands.h"

#include "base/text.h"

namespace kernfit::remedy {
namespace {

using Argv = std::vector<std::string>;

void append_words(Argv& argv, const Argv& words) {
  argv.insert(argv.end(), words.begin(), words.end());
}

Argv install_verb(Installer installer) {
  if (installer == Installer::kConda) return {"conda", "install"};
  if (installer == Installer::kDpkg) return {"apt-get", "install"};
  return installer == Installer::kUv ? Argv{"uv", "pip", "install"} : Argv{"pip", "install"};
}

Command command_for(const Install& step) {
  Argv argv = install_verb(step.installer);
  if (!step.channel.empty()) append_words(argv, {"--channel", step.channel});
  if (step.upgrades) argv.emplace_back("--upgrade");
  if (step.reinstalls)
    argv.emplace_back(step.installer == Installer::kDpkg ? "--reinstall" : "--force-reinstall");
  if (step.skips_dependencies) argv.emplace_back("--no-deps");
  append_words(argv, step.requirements);
  if (!step.index.empty()) append_words(argv, {"--index-url", step.index});
  for (const std::string& page : step.links) append_words(argv, {"--find-links", page});
  return {argv, "", step.needs_original_index ? "  # from the index that it came from" : ""};
}

Command command_for(const Uninstall& step) {
  Argv argv = {"pip", "uninstall", "-y"};
  if (step.installer == Installer::kUv) argv = {"uv", "pip", "uninstall"};
  if (step.installer == Installer::kConda) argv = {"conda", "remove"};
  append_words(argv, step.names);
  return {argv};
}

Command command_for(const BuildPackage& step) {
  const Package& package = step.package;
  Command command{install_verb(package.installer)};
  for (const std::string& variable : step.variables) {
    const std::size_t value = variable.find('=') + 1;
    command.shell_prefix += variable.substr(0, value) + shell_quote(variable.substr(value)) + " ";
  }
  append_words(command.argv, {"--no-cache-dir", "--no-build-isolation"});
  command.wrap_at = command.argv.size();
  append_words(command.argv, package.source_folder.empty()
                                 ? Argv{"--force-reinstall", "--no-deps", "--no-binary",
                                        package.name, package.pinned()}
                                 : Argv{"--no-deps", "-e", package.source_folder});
  return command;
}

Command command_for(const SetVariable& step) {
  const std::string& name = step.name;
  if (!step.value.empty()) return {{"export"}, "", " " + name + "=" + shell_quote(step.value)};
  if (step.first_folders.empty()) return {{"unset", name}};
  return {{"export"},
          "",
          " " + name + "=" + shell_quote(join(step.first_folders, ":")) + "${" + name + ":+:$" +
              name + "}"};
}

}  // namespace

std::vector<Command> commands_of(const Step& step) {
  if (const auto* each = std::get_if<Install>(&step)) return {command_for(*each)};
  if (const auto* each = std::get_if<Uninstall>(&step)) return {command_for(*each)};
  if (const auto* each = std::get_if<BuildPackage>(&step)) return {command_for(*each)};
  if (const auto* each = std::get_if<SetVariable>(&step)) return {command_for(*each)};
  if (const auto* each = std::get_if<Manual>(&step)) return each->commands;
  return {};
}

std::vector<Command> commands_of(const Plan& plan) {
  std::vector<Command> commands;
  for (const Step& step : plan.steps) {
    for (Command& command : commands_of(step)) commands.push_back(std::move(command));
  }
  return commands;
}

std::string shell_line(const Command& command) {
  Argv words;
  for (const std::string& word : command.argv) {
    const bool wraps = command.wrap_at > 0 && words.size() == command.wrap_at;
    words.push_back((wraps ? "\\\n    " : "") + shell_quote(word));
  }
  return command.shell_prefix + join(words, " ") + command.shell_suffix;
}

}  // namespace kernfit::remedy
