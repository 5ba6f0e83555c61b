#include "subjects/project/syntax/selection.h"

#include <re2/re2.h>

#include <map>

#include "base/text.h"

namespace kernfit::subjects {
namespace {

void add_selected_names(const Traced& list, std::set<std::string>& names) {
  for (const Traced& name : list.split(",] ")) names.insert(normalise_name(name.str()));
}

void select_by_flag(const std::string& flag, Selection& selection) {
  const bool is_uv = selection.tool == ProjectTool::kUv;
  if (flag == "--all-extras") selection.has_all_extras = true;
  if (flag == "--all-groups") selection.has_all_groups = true;
  if (flag == "--all-packages") selection.has_all_members = true;
  if (flag == "--frozen" || flag == "--ignore-pipfile") selection.is_frozen = true;
  if (flag == "--skip-lock" || (is_uv && (flag == "--upgrade" || flag == "-U")))
    selection.ignores_lock = true;
  if (flag == "--dev" || flag == "-d" || flag == "--only-dev") selection.groups.insert("dev");
  if (flag == "--no-dev") selection.groups_left_out.insert("dev");
  if (flag == "--only-dev" || flag == "--no-default") selection.has_main = false;
  if (flag == "--no-default-groups" || flag == "--only-dev" || flag == "--prod" ||
      flag == "--production" || (flag == "--no-dev" && !is_uv))
    selection.has_default_groups = false;
}

void select_by_value(const std::string& option, const Traced& value, Selection& selection) {
  if (option.starts_with("--extra") || option == "-E") return selection.add_extras(value);
  if (option == "--no-extra") return add_selected_names(value, selection.extras_left_out);
  if (option == "--no-install-package")
    return add_selected_names(value, selection.packages_left_out);
  if (option == "--upgrade-package" || option == "-P")
    return add_selected_names(value.sub(0, value.str().find_first_of("<>=!~[")),
                              selection.upgraded);
  if (option == "--package") return add_selected_names(value, selection.members);
  if (option == "--no-group" || option == "--without")
    return add_selected_names(value, selection.groups_left_out);
  add_selected_names(value, selection.groups);
  if (option.starts_with("--only") || option == "--categories") {
    selection.has_default_groups = false;
    selection.has_main = selection.groups.contains("main") || selection.groups.contains("packages");
  }
  // To PDM, an extra is one more group.
  if (selection.tool != ProjectTool::kPdm) return;
  selection.add_extras(value);
  if (value == ":all") selection.has_all_extras = selection.has_all_groups = true;
}

bool selects_by_value(const std::string& option, ProjectTool tool) {
  static const RE2 kOfUv("-P|--((no-)?extra|(only-|no-)?group|(no-install-|upgrade-)?package)");
  static const RE2 kOfPixi("-e|--environment");
  static const RE2 kOfOthers("-E|-d?G|--(extras|with|without|only|group|categories)");
  if (tool == ProjectTool::kPixi) return RE2::FullMatch(option, kOfPixi);
  return RE2::FullMatch(option, tool == ProjectTool::kUv ? kOfUv : kOfOthers);
}

}  // namespace

void Selection::add_extras(const Traced& list) {
  add_selected_names(list, extras);
}

bool Selection::has_extra(const std::string& name) const {
  return (has_all_extras || extras.contains(name)) && !extras_left_out.contains(name);
}

bool Selection::has_group(const std::string& name, bool is_default) const {
  return (has_all_groups || groups.contains(name) || (is_default && has_default_groups)) &&
         !groups_left_out.contains(name);
}

std::optional<ProjectTool> project_tool_named(const std::string& program) {
  static const std::map<std::string, ProjectTool> kTools = {{"uv", ProjectTool::kUv},
                                                            {"poetry", ProjectTool::kPoetry},
                                                            {"pdm", ProjectTool::kPdm},
                                                            {"pipenv", ProjectTool::kPipenv},
                                                            {"pixi", ProjectTool::kPixi}};
  return kTools.contains(program) ? std::optional(kTools.at(program)) : std::nullopt;
}

std::size_t count_tool_options(std::span<const Traced> words) {
  static const RE2 kTakesValue(
      "-[pePC]|--((no-)?extra|(only-|no-)?group|(.*-)?package|python|with.*|(env|config)-file|"
      "environment|directory|project|categories|(default-)?index|(extra-)?index-url|extra-pip-"
      "args)");
  std::size_t count = 0;
  while (count < words.size() && words[count][0] == '-')
    count += !contains(words[count].str(), "=") && RE2::FullMatch(words[count].str(), kTakesValue)
                 ? 2
                 : 1;
  return std::min(count, words.size());
}

Selection select_by_options(const Reading& reading, ProjectTool tool,
                            std::span<const Traced> words) {
  Selection selection{.tool = tool, .has_default_groups = true};
  for (const std::string& extra : reading.options.extras) selection.add_extras(Traced(extra));
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string option = words[i].before("=").str();
    const bool is_joined = option.size() < words[i].size();
    select_by_flag(option, selection);
    if (!words[i].is_known()) reading.declaration.selector_place = words[i].place();
    if (!selects_by_value(option, tool) || (!is_joined && i + 1 == words.size())) continue;
    const Traced value = is_joined ? words[i].after("=") : words[i + 1];
    if (!value.is_known()) reading.declaration.selector_place = words[i].place();
    if (option.starts_with("--extra") || option == "-E") selection.written_extras.push_back(value);
    select_by_value(option, value, selection);
  }
  if (tool == ProjectTool::kPoetry && selection.groups_left_out.contains("main"))
    selection.has_main = false;
  return selection;
}

Pythons pythons_where(const Reading& reading, const std::string& marker,
                      const Selection& selection) {
  static const RE2 kTest(R"(((?s:.*?))(?:extra\s*([=!])=\s*['"]([^'"]*)['"]|)"
                         R"(['"]([^'"]*)['"]\s*(not\s+)?in\s+(extras|dependency_groups)))");
  // Each such test is replaced with one that is always true or always false.
  std::string settled;
  re2::StringPiece rest(marker);
  for (std::string lead, sign, extra, member, negation, set;
       RE2::Consume(&rest, kTest, &lead, &sign, &extra, &member, &negation, &set);) {
    const std::string name = normalise_name(extra + member);
    const bool is_chosen =
        set == "dependency_groups" ? selection.has_group(name, false) : selection.has_extra(name);
    const bool holds = is_chosen == (sign != "!" && negation.empty());
    settled += lead + (holds ? "sys_platform != 'none'" : "sys_platform == 'none'");
  }
  settled.append(rest.data(), rest.size());
  return trim(settled).empty() ? kAnyPython : reading.pythons_of(settled).value_or(kAnyPython);
}

}  // namespace kernfit::subjects
