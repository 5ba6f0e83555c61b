// The way into the readers of projects: finds a project's declarations, and says which count.
#pragma once

#include "project/declaration.h"

namespace kernfit {

struct Project {
  Sources sources;
  ProjectOptions options;
  std::vector<Declaration> declarations;
  std::vector<std::string> compose_files;
  // The environments inside it, as the user would type them. They are subjects of their own.
  std::vector<std::string> environments;
  bool is_one_file = false;

  // Null if no declaration installs anything.
  const Declaration* main() const;
};

// Of a folder, or of one file that declares something. Nothing for any other subject. Throws
// ReadError if the project as a whole is over a limit.
std::optional<Project> read_project(const std::string& subject, const ProjectOptions& options,
                                    const Knowledge& knowledge);

// Reads the declarations that count again, after its sources were edited. Throws OverLimit if the
// caller's own WorkBudget runs out.
void read_again(Project& project, const Knowledge& knowledge);

// Whether the path leads through a folder of examples, docs, tests or other people's code.
bool is_aside(std::string_view path);

}  // namespace kernfit
