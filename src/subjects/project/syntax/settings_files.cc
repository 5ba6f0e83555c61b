#include "subjects/project/syntax/settings_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"

namespace kernfit::subjects {
namespace {

// Many such files only set a timeout, or allow installs into the system's Python.
bool may_choose_packages(const std::string& settings) {
  static const RE2 kChooses(
      R"(index|url|://|find.links|constraint|override|torch.backend|resolution|exclude|\x01)",
      RE2::Latin1);
  return RE2::PartialMatch(settings, kChooses);
}

bool is_copied_unread(const Reading& reading, const std::string& inside, const std::string& source,
                      Installer installer) {
  static const RE2 kOfPip(
      R"((/etc(/xdg/pip)?|/usr(/local)?|(/root|/home/[^/]+)/\.(config/)?pip|.*(env|conda))/pip\.conf)");
  static const RE2 kOfUv(R"((/etc(/xdg)?|(/root|/home/[^/]+)/\.config)/uv/uv\.toml)");
  static const Texts kBelowForPip = {"", "pip.conf", "pip/pip.conf", ".pip/pip.conf",
                                     ".config/pip/pip.conf"};
  static const Texts kBelowForUv = {"", "uv.toml", "uv/uv.toml", ".config/uv/uv.toml"};
  const bool is_uv = installer == Installer::kUv;
  return std::ranges::any_of(is_uv ? kBelowForUv : kBelowForPip, [&](const std::string& below) {
    reading.budget.charge_bytes(inside.size() + source.size());
    if (!RE2::FullMatch(resolve_path(inside, below), is_uv ? kOfUv : kOfPip)) return false;
    const std::string path = resolve_path(source, below);
    const SourceFile* file = reading.sources.has_file(path) ? reading.open(path) : nullptr;
    return file != nullptr && may_choose_packages(file->text) &&
           std::ranges::count(reading.declaration.included, file->path) == 0;
  });
}

}  // namespace

void note_written_settings(const ShellCommand& command, Shell& shell) {
  static const RE2 kCopies("cp|mv|ln|install|tee|sed|curl|wget");
  static const RE2 kName(R"((?s)(?:.*[/>])?(pip\.conf|uv\.toml))", RE2::Latin1);
  const std::string program(file_name(command.words.front().str()));
  const bool prints = program == "echo" || program == "printf";
  const auto chooses = [](const Traced& word) { return may_choose_packages(word.str()); };
  if (prints && std::ranges::none_of(command.words, chooses)) return;
  const auto note = [&](const Traced& word) {
    if (std::string name; RE2::FullMatch(word.str(), kName, &name))
      shell.with_written_settings.insert(name == "uv.toml" ? Installer::kUv : Installer::kPip);
  };
  std::ranges::for_each(command.redirections, note);
  if (prints || RE2::FullMatch(program, kCopies)) std::ranges::for_each(command.words, note);
}

bool has_unread_settings(const Reading& reading, const Shell& shell, Installer installer) {
  const std::string_view name = installer == Installer::kUv ? "uv.toml" : "pip.conf";
  const auto is_written = [&](const auto& text) {
    const bool is_named = file_name(text.first) == name;
    reading.budget.charge_bytes(text.first.size() + (is_named ? text.second.size() : 0));
    return is_named && may_choose_packages(text.second.str());
  };
  const auto is_copied = [&](const auto& mount) {
    return is_copied_unread(reading, mount.first, mount.second, installer);
  };
  return shell.with_written_settings.contains(installer) ||
         std::ranges::any_of(shell.made.texts, is_written) ||
         std::ranges::any_of(shell.mounts, is_copied);
}

}  // namespace kernfit::subjects
