// The way into the readers of projects: finds a project's declarations, and says which count.
#pragma once

#include "model/aside.h"
#include "subjects/project/declaration.h"
#include "subjects/project/syntax/loose_commands.h"

namespace kernfit::subjects {

struct ProjectGap {
  Gap gap;
  std::string path;              // of the file that it is in
  bool ends_with_build = false;  // the binaries that a build leaves tell what it could not
};

struct Project {
  Sources sources;
  ProjectOptions options;
  std::vector<Declaration> declarations;
  std::vector<std::string> compose_files;
  // The environments inside it, as the user would type them. They are subjects of their own.
  std::vector<std::string> environments;
  bool is_one_file = false;
  std::vector<LooseInstall> loose_installs = {};
  std::vector<ProjectGap> gaps = {};  // besides those of each declaration
  // For reading it again and again, as the search for a fix does. Its copies share it.
  std::shared_ptr<Budget> budget = std::make_shared<Budget>(UINT64_MAX);

  // The first. Null if no declaration installs anything.
  const Declaration* main() const;
  bool is_empty() const {
    return declarations.empty() && gaps.empty() && loose_installs.empty() && !is_one_file;
  }
};

// Of a folder, or of one file that declares something. Nothing for any other subject. Throws
// ReadError if the project as a whole is over a limit.
std::optional<Project> read_project(const std::string& subject, const ProjectOptions& options,
                                    const Knowledge& knowledge);

// The same for a folder that nothing marks as a project, such as a README or a declaration at its
// top. An install prefix may hold such files too, so this is for a folder without GPU binaries.
std::optional<Project> read_unmarked_project(const std::string& subject,
                                             const ProjectOptions& options,
                                             const Knowledge& knowledge);

// Reads the declarations that count, and the routes, again after its sources were edited. Throws
// OverLimit if the project's budget runs out.
void read_again(Project& project, const Knowledge& knowledge);

}  // namespace kernfit::subjects
