#include "remedy/edits/project_text.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "model/package.h"
#include "subjects/project/versions.h"

namespace kernfit::remedy {
namespace {

bool is_in_comment(const subjects::SourceSpan& span) {
  const std::string_view lead = line_before(span);
  return lead.starts_with('#') || contains(lead, " #") || contains(lead, "\t#");
}

subjects::SourceSpan span_in(const subjects::SourceFile& file, const re2::StringPiece& piece) {
  const std::size_t begin = piece.data() - file.text.data();
  return {&file, begin, begin + piece.size()};
}

}  // namespace

FileSyntax syntax_of(const subjects::SourceFile& file, const subjects::Project& project) {
  const std::string name = to_lower(file_name(file.path));
  const subjects::Declaration* own =
      find_first(project.declarations,
                 [&](const subjects::Declaration& each) { return each.path == file.path; });
  if (own != nullptr && own->kind == subjects::DeclarationKind::kDockerfile)
    return FileSyntax::kDockerfile;
  if (project.is_typed) return FileSyntax::kLines;
  if (name.ends_with(".toml") || name == "pipfile") return FileSyntax::kToml;
  if (name.ends_with(".yml") || name.ends_with(".yaml")) return FileSyntax::kYaml;
  if (name.ends_with(".py")) return FileSyntax::kPython;
  if (name.ends_with(".sh") || name == ".env") return FileSyntax::kShell;
  if (name == "cmakelists.txt") return FileSyntax::kOther;
  if (name.ends_with(".txt") || name.ends_with(".in") || name.ends_with(".cfg"))
    return FileSyntax::kLines;
  return own != nullptr && own->kind == subjects::DeclarationKind::kConda ? FileSyntax::kYaml
                                                                          : FileSyntax::kOther;
}

bool is_lock_file(const subjects::SourceFile& file) {
  const std::string_view name = file_name(file.path);
  return name.ends_with(".lock") || name.starts_with("pylock.") || contains(name, "conda-lock.");
}

const subjects::SourceFile* text_file(const std::string& path, const subjects::Project& project) {
  try {
    return subjects::Sources(project.sources).open(path);
  } catch (const subjects::SyntaxError&) {
    return nullptr;
  }
}

SourceFiles files_of(const subjects::Declaration& declaration, const subjects::Project& project) {
  std::set<std::string> paths(declaration.included.begin(), declaration.included.end());
  paths.insert(declaration.path);
  SourceFiles files;
  for (const std::string& path : paths) {
    const subjects::SourceFile* file = text_file(path, project);
    if (file == nullptr || is_lock_file(*file)) continue;
    project.budget->charge_bytes(file->text.size());
    files.push_back(file);
  }
  return files;
}

std::vector<subjects::SourceSpan> find_in_code(const SourceFiles& files, const RE2& pattern) {
  constexpr std::uint64_t kScansOfLine = 4;  // by the callers, for each match
  subjects::Budget budget;
  std::vector<subjects::SourceSpan> found;
  for (const subjects::SourceFile* file : files) {
    const std::string& text = file->text;
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t at = 0;
         at < text.size() &&
         pattern.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
      const subjects::SourceSpan span = span_in(*file, groups[1]);
      budget.charge_bytes((line_before(span).size() + line_after(span).size()) * kScansOfLine);
      if (!is_in_comment(span)) found.push_back(span);
      at = std::max(span.end, at + 1);
    }
  }
  return found;
}

std::string_view line_before(const subjects::SourceSpan& span) {
  const std::size_t begin = span.file->line_starts[span.file->line_of(span.begin)];
  return subjects::SourceSpan{span.file, begin, span.begin}.text();
}

std::string_view line_after(const subjects::SourceSpan& span) {
  return subjects::SourceSpan{span.file, span.end, subjects::offset_of(*span.file, span.end, 1, 0)}
      .text();
}

bool is_for_other_platform(const subjects::SourceSpan& requirement,
                           const subjects::Project& project) {
  // pip ignores a marker that follows an option, but it still shows which platform the line is
  // meant for.
  static const RE2 kMarker(
      R"(^[ \t]*(?:;?[ \t]*--[^;#"']*)?;((?:[\w \t()<>=!~.]|'[\w. -]*'|"[\w. -]*")+))");
  const std::string rest(line_after(pin_at(*requirement.file, requirement.begin).whole));
  std::string marker;
  return RE2::PartialMatch(rest, kMarker, &marker) &&
         subjects::marker_holds(marker, project.options.platform, {}) == subjects::Pythons{0};
}

bool WrittenPin::has_ceiling() const {
  const std::string_view text = specifier.text();
  return contains(text, "==") || text.starts_with('=') ||
         text.find_first_of("<~") != std::string_view::npos;
}

WrittenPin pin_at(const subjects::SourceFile& file, std::size_t begin) {
  // The second kind of specifier is a value in Poetry's table.
  static const RE2 kPin(
      R"(([\w.-]*)((?:\[[\w, -]*\])?)((?:[ \t]*,?[ \t]*(?:===?|[<>~!]=|[<>])[ \t]*(?:[\w.*+!-]|\$\w|\$\{[^}\s]*\})+)+|[ \t]*=[ \t]*"[^"\n]*"|))");
  re2::StringPiece rest(file.text.data() + begin, file.text.size() - begin);
  re2::StringPiece name, extras, specifier;  // NOLINT(readability-isolate-declaration)
  RE2::Consume(&rest, kPin, &name, &extras, &specifier);
  const std::size_t end = file.text.size() - rest.size();
  const std::size_t length = trim({specifier.data(), specifier.size()}).size();
  return {
      normalise_name({name.data(), name.size()}), {&file, begin, end}, {&file, end - length, end}};
}

std::string pin_pattern(std::string_view names) {
  return R"((?im)(?:^|[\s"'\[,])()" + replace_all(names, "-", "[-_.]") +
         R"()(?:$|[\s"'\[\],;<>=~!]))";
}

std::vector<WrittenPin> find_pins(const SourceFiles& files, const RE2& pattern) {
  std::vector<WrittenPin> pins;
  for (const subjects::SourceSpan& name : find_in_code(files, pattern))
    pins.push_back(pin_at(*name.file, name.begin));
  return pins;
}

}  // namespace kernfit::remedy
