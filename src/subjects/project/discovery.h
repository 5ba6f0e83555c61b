// Finds the files of a project that declare something, and its sources.
#pragma once

#include "subjects/project/project.h"

namespace kernfit::subjects {

inline constexpr std::size_t kMostDeclarations = 20'000;
inline constexpr std::size_t kLargestSource = 32 * kMiB;

struct ProjectFiles {
  std::vector<std::string> python_sources;  // notebooks too; none that is set aside
  std::vector<std::string> command_texts;   // READMEs, Makefiles, notebooks and their like
  std::set<std::string> own_modules;        // whatever an import could find in the project
  std::string cuda_source;                  // the first
  std::vector<ProjectGap> unsearched;       // the first for each reason
};

std::optional<DeclarationKind> kind_of(const std::string& path);
// A file that the user names may be called anything.
std::optional<DeclarationKind> kind_by_content(const SourceFile& file);

// As text, without the cost of keeping it as a source. Empty if it cannot be read.
std::string read_start(const std::string& path, std::size_t most);

// A virtual or conda environment.
bool is_environment(const std::string& folder);

// Adds its declarations, which are yet to be read, and its environments.
ProjectFiles search_project(Project& project);

}  // namespace kernfit::subjects
