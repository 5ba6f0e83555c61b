#include "subjects/project/syntax/python_imports.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace kernfit::subjects {
namespace {

// A notebook has each line of code as a JSON string.
std::string_view code_of(std::string_view line, bool is_notebook) {
  if (!is_notebook) return line;
  line = trim(line);
  if (!line.starts_with('"')) return {};
  return line.substr(1, line.find_first_of("\\\"", 1) - 1);
}

// The modules that a line imports. Prose that merely has the word "import" gives none.
std::vector<std::string> modules_in(std::string_view line) {
  static const RE2 kFrom(R"(\s*(?:try:\s*)?from\s+([A-Za-z_]\w*)[\w.]*\s+import\s.*)", RE2::Latin1);
  static const RE2 kImport(
      R"(\s*(?:try:\s*)?import\s+((?:[\w.]+(?:\s+as\s+\w+)?\s*,\s*)*[\w.]+(?:\s+as\s+\w+)?)\s*)",
      RE2::Latin1);
  static const RE2 kByName(R"(.*\bimport_module\(["'](\w+)[\w.]*["']\).*)", RE2::Latin1);
  std::vector<std::string> modules;
  for (const std::string_view statement : split(line.substr(0, line.find('#')), ';')) {
    const re2::StringPiece text(statement.data(), statement.size());
    std::string names;
    if (!RE2::FullMatch(text, kFrom, &names) && !RE2::FullMatch(text, kImport, &names) &&
        !RE2::FullMatch(text, kByName, &names))
      continue;
    for (const std::string_view name : split(names, ','))
      modules.emplace_back(trim(name).substr(0, trim(name).find_first_of(". \t")));
  }
  return modules;
}

bool is_outside_blocks(std::string_view line) {
  return trim(line).data() == line.data() && !line.starts_with("try");
}

}  // namespace

void ImportList::add(std::string_view text, const std::string& path, const std::string& shown) {
  constexpr std::size_t kMostModules = 10'000;
  constexpr std::size_t kLongestLine = 1000;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(whole.size() + 1, text.size()));
    const std::string_view line = code_of(whole.substr(0, kLongestLine), path.ends_with(".ipynb"));
    if (!contains(line, "import")) continue;
    for (const std::string& module : modules_in(line)) {
      if (imports_.size() == kMostModules && !indices_.contains(module)) continue;
      const auto place = [&] { return Location(shown, number); };
      if (indices_.try_emplace(module, imports_.size()).second)
        imports_.push_back({module, path, place(), {}});
      Location& unconditional = imports_[indices_.at(module)].unconditional_place;
      if (unconditional.empty() && is_outside_blocks(line)) unconditional = place();
    }
  }
}

}  // namespace kernfit::subjects
