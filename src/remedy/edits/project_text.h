// Searches a declaration's files as text, for the pins and names that its parser does not record.
#pragma once

#include <re2/re2.h>

#include <cstdint>
#include <string>
#include <vector>

#include "subjects/project/project.h"

namespace kernfit::remedy {

using SourceFiles = std::vector<const subjects::SourceFile*>;

enum class FileSyntax : std::uint8_t { kLines, kShell, kDockerfile, kPython, kToml, kYaml, kOther };

FileSyntax syntax_of(const subjects::SourceFile& file, const subjects::Project& project);

// Only the tool that wrote it may change it.
bool is_lock_file(const subjects::SourceFile& file);

// Null if it is absent or cannot be read. It lives as long as the project.
const subjects::SourceFile* text_file(const std::string& path, const subjects::Project& project);

// Its own file and those that it includes, apart from lock files.
SourceFiles files_of(const subjects::Declaration& declaration, const subjects::Project& project);

// Where the pattern's first group stands, outside comments.
std::vector<subjects::SourceSpan> find_in_code(const SourceFiles& files, const RE2& pattern);

// What stands before the span on its line, and what follows it there.
std::string_view line_before(const subjects::SourceSpan& span);
std::string_view line_after(const subjects::SourceSpan& span);

// Whether a marker after this requirement, or after its name, rules out the project's platform.
bool is_for_other_platform(const subjects::SourceSpan& requirement,
                           const subjects::Project& project);

struct WrittenPin {
  std::string name;            // normalised
  subjects::SourceSpan whole;  // from its name to its version
  subjects::SourceSpan specifier;

  Location place() const { return whole.file->place(whole.begin); }
  // Whether it keeps an installer from taking a later release.
  bool has_ceiling() const;
  // "torchtext==0.16.0 at requirements.txt:2".
  std::string str() const { return subjects::Traced(whole).shown() + " at " + place().str(); }
};

// The requirement whose name starts there.
WrittenPin pin_at(const subjects::SourceFile& file, std::size_t begin);

// For find_pins. `names` is a pattern in which "-" stands for any separator.
std::string pin_pattern(std::string_view names);
std::vector<WrittenPin> find_pins(const SourceFiles& files, const RE2& pattern);

}  // namespace kernfit::remedy
