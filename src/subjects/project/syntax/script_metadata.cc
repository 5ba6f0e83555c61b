#include "subjects/project/syntax/script_metadata.h"

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/discovery.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

bool has_only_plain_packages(re2::StringPiece list, const Catalogue& catalogue) {
  static const RE2 kItem(R"re(("[^"]*"|'[^']*'))re", RE2::Latin1);
  for (re2::StringPiece item; RE2::FindAndConsume(&list, kItem, &item);) {
    const std::string_view requirement = trim(view_of(item).substr(1, item.size() - 2));
    if (!catalogue.is_plain_package(normalise_name(name_in_requirement(requirement))) ||
        requirement.find_first_of("[@") != std::string_view::npos)
      return false;
  }
  return true;
}

}  // namespace

std::optional<ProjectGap> find_script_gap(const Sources& sources,
                                          const std::vector<std::string>& paths,
                                          const Catalogue& catalogue) {
  static const RE2 kDependencies(
      R"re((?m)^# /// script\r?\n(?:#.*\n)*?# *dependencies *= *\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\])re",
      RE2::Latin1);
  for (const std::string& path : paths) {
    const std::string text = read_start(sources.shown(path), kLargestSource);
    re2::StringPiece list;
    if (!contains(text, "# /// script") || !RE2::PartialMatch(text, kDependencies, &list) ||
        has_only_plain_packages(list, catalogue))
      continue;
    const auto line = std::count(text.data(), list.data(), '\n') + 1;
    return ProjectGap{
        {"a script's own dependencies", sources.shown(path) + ":" + std::to_string(line),
         "they are installed apart from the project, and kernfit does not follow them", false,
         "put them in a requirements.txt, and check that"},
        path};
  }
  return std::nullopt;
}

}  // namespace kernfit::subjects
