#include "remedy/render/commands.h"

#include <algorithm>
#include <cctype>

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
  append_words(argv, step.options);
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

// cmd and PowerShell share no way to set a variable for the session. To cmd, the second form is a
// comment.
Command windows_setting(const SetVariable& step) {
  const std::string& name = step.name;
  std::string in_cmd = step.value;
  std::string in_powershell = "'" + replace_all(step.value, "'", "''") + "'";
  if (!step.first_folders.empty()) {
    const std::string folders = join(step.first_folders, ";") + ";";
    in_cmd = folders + "%" + name + "%";
    in_powershell = "'" + replace_all(folders, "'", "''") + "'+$env:" + name;
  }
  return {
      {"set"},
      "",
      " \"" + name + "=" + in_cmd + "\" & rem In PowerShell: $env:" + name + "=" + in_powershell};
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

// Windows has no variables for a single command, and no line continuation that both shells take.
std::vector<Command> windows_build(const BuildPackage& step) {
  std::vector<Command> commands;
  for (const std::string& variable : step.variables) {
    const std::size_t sign = variable.find('=');
    commands.push_back(
        windows_setting({.name = variable.substr(0, sign), .value = variable.substr(sign + 1)}));
  }
  commands.emplace_back(command_for(BuildPackage{step.package, {}})).wrap_at = 0;
  return commands;
}

std::vector<Command> plain_commands(const Step& step, Shell shell) {
  const bool is_windows = shell == Shell::kWindows;
  if (const auto* each = std::get_if<Install>(&step)) {
    Command command = command_for(*each);
    if (is_windows) command.shell_suffix.clear();  // cmd has no "#"
    return {command};
  }
  if (const auto* each = std::get_if<Uninstall>(&step)) return {command_for(*each)};
  if (const auto* each = std::get_if<BuildPackage>(&step))
    return is_windows ? windows_build(*each) : std::vector{command_for(*each)};
  if (const auto* each = std::get_if<SetVariable>(&step))
    return {is_windows ? windows_setting(*each) : command_for(*each)};
  if (const auto* each = std::get_if<Manual>(&step)) return each->commands;
  return {};
}

void aim_at_python(const std::string& python, Command& command) {
  Argv& argv = command.argv;
  if (python.empty() || argv.empty()) return;
  if (argv.front() == "pip") {
    argv.insert(argv.begin(), {python, "-m"});
  } else if (argv.front() == "uv" && argv.size() >= 3) {
    argv.insert(argv.begin() + 3, {"--python", python});
  } else {
    return;
  }
  if (command.wrap_at > 0) command.wrap_at += 2;
}

// PowerShell takes a line that starts with a quote for a string, so a program's path is quoted
// only after its drive.
std::string windows_quote(const std::string& word, bool is_program) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("_-+=./:\\", std::string(1, letter));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  const std::size_t drive = is_program && word.find(":\\") == 1 ? 3 : 0;
  return word.substr(0, drive) + "\"" + replace_all(word.substr(drive), "\"", "\"\"") + "\"";
}

}  // namespace

std::vector<Command> commands_of(const Step& step, const Plan& within) {
  std::vector<Command> commands = plain_commands(step, within.shell);
  for (Command& command : commands) {
    aim_at_python(within.python, command);
    command.shell = within.shell;
  }
  return commands;
}

std::vector<Command> commands_of(const Plan& plan) {
  std::vector<Command> commands;
  for (const Step& step : plan.steps) {
    for (Command& command : commands_of(step, plan)) commands.push_back(std::move(command));
  }
  return commands;
}

std::string shell_line(const Command& command) {
  Argv words;
  for (const std::string& word : command.argv) {
    const bool wraps = command.wrap_at > 0 && words.size() == command.wrap_at;
    words.push_back(command.shell == Shell::kWindows
                        ? windows_quote(word, words.empty())
                        : (wraps ? "\\\n    " : "") + shell_quote(word));
  }
  return command.shell_prefix + join(words, " ") + command.shell_suffix;
}

}  // namespace kernfit::remedy
