// Finds a project, the files in it that declare something, and its sources.
#pragma once

#include <functional>

#include "subjects/project/project.h"

namespace kernfit::subjects {

inline constexpr std::size_t kMostDeclarations = 20'000;

// Why a part of a project was not searched.
enum class Unsearched : std::uint8_t { kUnreadable, kMissingSubmodule, kOuterLink, kBrokenLink };

// What the search finds besides declarations.
struct ProjectFiles {
  struct Text {
    std::string path;
    bool is_python = false;     // notebooks too
    bool has_commands = false;  // READMEs, Makefiles, notebooks and their like
  };

  std::vector<Text> texts;            // none that is set aside
  std::set<std::string> own_modules;  // whatever an import could find in the project
  std::string cuda_source;            // the first
  std::vector<std::pair<Unsearched, std::string>> unsearched;

  // Keeps the first few paths for each reason, and none that is set aside.
  void note_unsearched(Unsearched why, const std::string& path);
};

// A project whose declarations are yet to be read.
struct FoundProject {
  Project project;
  ProjectFiles files;
  // By a README, a repository or a declaration at its top. An install prefix may hold scripts and
  // declarations too, so a folder without a mark is a project only if it has no GPU binaries.
  bool is_marked = true;
};

// A folder, or one file that declares something. Nothing for any other subject.
std::optional<FoundProject> find_project(const std::string& subject, const ProjectOptions& options);
// The same for the root folder of `sources`.
std::optional<FoundProject> search_folder(Sources sources, const ProjectOptions& options);

// Requirements that the user has typed. `label` stands for their file.
FoundProject typed_project(Sources sources, const std::string& label, const std::string& text,
                           const ProjectOptions& options);

// `install` may fill in Declaration::installed. Throws ReadError if the project as a whole is over
// a limit.
Project read_project(FoundProject found, const Knowledge& knowledge,
                     const std::function<void(Project&)>& install = nullptr);

// By its name alone.
std::optional<DeclarationKind> kind_of(const std::string& path);
// Whether it is a declaration, a README or source code, by its name alone.
bool is_project_file(const std::string& path);

}  // namespace kernfit::subjects
