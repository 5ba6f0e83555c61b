// The way into the readers: gives each subject to the one for its kind, and merges what they find.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/stack.h"
#include "subjects/project/project.h"
#include "subjects/recognise.h"

namespace kernfit::subjects {

// Projects stay apart from the rest, since a fix edits them and has them judged again.
struct Contents {
  Stack binaries;
  std::vector<Project> projects;
  std::optional<std::string> only;

  // With a `request` that allows it, the resolver is asked what the projects would install.
  Stack as_stack(const Knowledge& knowledge, const Request* request = nullptr) const;
};

// Whether a path, as it is shown, lies in the project's folder or archive.
bool lies_in(const Project& project, const std::string& path);

// With no subject and no `python`, it reads the active Python environment. `image_platform` chooses
// within a multi-platform image. What cannot be read goes to Stack::unreadable. Throws UsageError,
// and ReadError for a project that is over a limit.
Contents read_subjects(const std::vector<Subject>& subjects, const Request& request,
                       const ProjectOptions& project_options,
                       const std::optional<Platform>& image_platform, const Knowledge& knowledge);

}  // namespace kernfit::subjects
