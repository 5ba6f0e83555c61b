#include "remedy/other_pins.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/package.h"
#include "subjects/project/resolve.h"

namespace kernfit::remedy {
namespace {

// "tool.poetry.dependencies".
std::string table_around(const WrittenPin& pin, subjects::Budget& budget) {
  const std::string_view before = subjects::SourceSpan{pin.whole.file, 0, pin.whole.begin}.text();
  const std::size_t found = before.rfind("\n[");
  const std::string_view table = before.substr(found == std::string_view::npos ? 0 : found + 1);
  budget.charge_bytes(table.size() / 8);
  return table.starts_with('[') ? std::string(table.substr(1, table.find(']') - 1)) : "";
}

std::vector<WrittenPin> capped_pins_in(const subjects::SourceFile& file,
                                       const subjects::Project& project) {
  static const RE2 kRequirement(
      R"((?m)(?:^|[\s"'\[,])([A-Za-z][\w.-]*)(?:\[[\w, -]*\])?[ \t]*(?:===?|[<>~!]=|[<>])[ \t]*(?:\d|\$\{?\w))");
  static const RE2 kConda(R"((?m)^[ \t]*-[ \t]+["']?(?:[\w-]+::)?([a-z][\w.-]*)[ \t]*=[ \t]*\d)");
  // Of Poetry and Pipenv. A bare number and a caret have a ceiling.
  static const RE2 kKey(
      R"((?m)^([A-Za-z][\w.-]*)[ \t]*=[ \t]*(?:\{[^}\n]*version[ \t]*=[ \t]*)?["'](?:[\d^~=]|[^"'\n]*<))");
  static const RE2 kRequirementTable(R"(project(\.optional-dependencies)?|tool\.uv)");
  const FileSyntax syntax = syntax_of(file, project);
  std::vector<WrittenPin> pins = find_pins({&file}, kRequirement);
  std::erase_if(pins, [&](const WrittenPin& pin) {
    return !pin.has_ceiling() ||
           (syntax == FileSyntax::kToml &&
            !RE2::FullMatch(table_around(pin, *project.budget), kRequirementTable));
  });
  if (syntax != FileSyntax::kYaml && syntax != FileSyntax::kToml) return pins;
  for (WrittenPin& pin : find_pins({&file}, syntax == FileSyntax::kYaml ? kConda : kKey)) {
    const std::string table = syntax == FileSyntax::kYaml ? "" : table_around(pin, *project.budget);
    if (syntax == FileSyntax::kYaml || table == "tool.poetry.dependencies" || table == "packages")
      pins.push_back(std::move(pin));
  }
  return pins;
}

}  // namespace

std::vector<WrittenPin> find_unknown_pins(const subjects::Declaration& declaration,
                                          const subjects::Project& project,
                                          const Knowledge& knowledge) {
  // These are no risk: installers do not depend on a framework, and side_effects.cc checks NVIDIA's
  // libraries itself.
  static const RE2 kIndependent(
      "pip|wheel|uv|poetry|conda|mamba|triton|nvidia-.*|cuda.*|cudnn|pytorch-cuda");
  std::set<std::string> seen;
  for (const subjects::Resolved& each :
       subjects::resolve(declaration, project.options, knowledge)) {
    for (const subjects::Pin* pin : each.pins) {
      if (each.build) seen.insert({pin->name, normalise_name(pin->written_name.str())});
    }
  }
  std::vector<WrittenPin> pins;
  for (const subjects::SourceFile* file : files_of(declaration, project)) {
    for (WrittenPin& pin : capped_pins_in(*file, project)) {
      // In a Python file, "x == 1" outside a string is a comparison and no pin.
      const std::string_view lead = line_before(pin.whole);
      const bool is_code = syntax_of(*file, project) == FileSyntax::kPython &&
                           !lead.ends_with('"') && !lead.ends_with('\'');
      if (!is_code && !knowledge.catalogue().is_plain_package(pin.name) &&
          !RE2::FullMatch(pin.name, kIndependent) && !is_for_other_platform(pin.whole, project) &&
          seen.insert(pin.name).second)
        pins.push_back(std::move(pin));
    }
  }
  return pins;
}

}  // namespace kernfit::remedy
