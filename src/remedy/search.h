// Searches for the least disruptive edit of a project that the rules pass on every target.
#pragma once

#include "model/finding.h"
#include "subjects/project/project.h"

namespace kernfit::remedy {

struct ProjectFix {
  subjects::Project project;  // with the edits
  // One for each fault. Its first fix is the one that was made, if its verdict is `runs`.
  std::vector<Finding> remedies;
  std::vector<Command> commands;  // to run after the edits
  std::vector<Finding> doubts;    // what keeps the result from being known
  Plan whole = {};                // all that was made, with its size and its risks
};

// With only the declarations that count.
subjects::Project counted_part(subjects::Project project);

// Adds the edits that the other routes of `whole` need, where they install an edited file.
void mend_routes(const subjects::Project& whole, const std::vector<Target>& targets,
                 const Knowledge& knowledge, ProjectFix& plan);

// Every target must have a capability.
ProjectFix plan_fix(const subjects::Project& project, const std::vector<Target>& targets,
                    const Knowledge& knowledge);

}  // namespace kernfit::remedy
