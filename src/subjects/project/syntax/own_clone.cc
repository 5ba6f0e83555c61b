#include "subjects/project/syntax/own_clone.h"

#include <re2/re2.h>

#include "base/paths.h"
#include "base/text.h"

namespace kernfit::subjects {
namespace {

// "demo" for "git@host:me/demo.git". A fork has the same.
std::string repository_name(std::string_view address) {
  while (address.ends_with('/')) address.remove_suffix(1);
  if (address.ends_with(".git")) address.remove_suffix(4);
  return std::string(address.substr(address.find_last_of("/:") + 1));
}

std::string start_of_file(const Reading& reading, const std::string& path) {
  constexpr std::size_t kMostBytes = 64 * kKiB;
  if (!reading.sources.has_file(path)) return "";
  std::string text = reading.sources.peek(path, kMostBytes).value_or("");
  reading.budget.charge_bytes(text.size());
  return text;
}

// What the project calls itself. Its remote settles that. A README may clone others' repositories
// too, but not under the name of its title.
std::set<std::string> own_repository_names(const Reading& reading) {
  static const RE2 kRemote(R"(\[remote "origin"\][^\[]*?url\s*=\s*(\S+))", RE2::Latin1);
  static const RE2 kName(R"re((?m)^\s*(?:setup\()?name\s*=\s*["']?([\w.-]+))re", RE2::Latin1);
  static const RE2 kTitle(R"((?m)^# +\W*([\w.-]+))", RE2::Latin1);
  std::set<std::string> names;
  const auto add = [&](const std::string& path, const RE2& pattern) {
    std::string name;
    const std::string text = start_of_file(reading, path);
    RE2::PartialMatch(text, pattern, &name);
    if (!text.empty() && (!name.empty() || &pattern != &kRemote))
      names.insert(normalise_name(repository_name(name)));
  };
  add(".git/config", kRemote);
  if (!names.empty()) return names;
  for (const char* path : {"pyproject.toml", "setup.cfg", "setup.py"}) add(path, kName);
  for (const char* path : {"README.md", "readme.md", "README.rst"}) add(path, kTitle);
  return names;
}

// A downloaded archive unpacks to a folder such as demo-main.
bool is_projects_folder(const Reading& reading, const std::string& name) {
  const Sources& sources = reading.sources;
  const std::string folder =
      normalise_name(file_name(sources.tree().real_path(sources.locate("")).value_or("")));
  return folder == name || folder == name + "-main" || folder == name + "-master";
}

bool is_own_repository(const Reading& reading, const std::string& name) {
  static const RE2 kOtherCommit(R"(\bgit\s+(-C\s+\S+\s+)?(checkout|switch|reset)\b)", RE2::Latin1);
  static const RE2 kOtherSource(R"((?is)(^|\n)\s*(copy|add)\s|--mount|\sclone\s.*\sclone\s)",
                                RE2::Latin1);
  const std::string dockerfile = start_of_file(reading, reading.declaration.path);
  if (RE2::PartialMatch(dockerfile, kOtherCommit)) return false;
  const std::set<std::string> names = own_repository_names(reading);
  if (names.contains(name) || is_projects_folder(reading, name)) return true;
  // A project without a name can get into its image only through the one clone.
  return names.empty() && !RE2::PartialMatch(dockerfile, kOtherSource);
}

}  // namespace

std::optional<std::string> find_own_clone(const Reading& reading, std::span<const Traced> words) {
  static const RE2 kTakesValue("-[bjoc]|--(branch|depth|jobs|origin|config|filter|revision)");
  static const RE2 kRevision("-b|--(branch|revision)");
  if (words.size() < 3 || words[0] != "git" || words[1] != "clone") return std::nullopt;
  Texts operands;
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string option = words[i].before("=").str();
    if (words[i][0] != '-') operands.push_back(words[i].str());
    const bool takes_next = RE2::FullMatch(words[i].str(), kTakesValue) && i + 1 < words.size();
    const Traced value = takes_next ? words[++i] : words[i].after("=");
    if (RE2::FullMatch(option, kRevision) && value != "main" && value != "master")
      return std::nullopt;
  }
  if (operands.empty()) return std::nullopt;
  const std::string name = repository_name(operands.front());
  if (name.empty() || !is_own_repository(reading, normalise_name(name))) return std::nullopt;
  return operands.size() > 1 ? operands[1] : name;
}

}  // namespace kernfit::subjects
