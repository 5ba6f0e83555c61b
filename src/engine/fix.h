// What do I change?
#pragma once

#include <vector>

#include "engine/subjects.h"
#include "model/fix_report.h"

namespace kernfit::engine {

struct FixRequest {
  SubjectOptions subjects;
  TargetOptions targets;
  bool writes = false;  // edits the project's files
};

// Throws NoTarget if no GPU is known.
FixReport fix(const FixRequest& request, const Context& context);

// Gives the findings about a project's declarations the fixes that `fix` would offer.
void add_project_fixes(const std::vector<subjects::Project>& projects,
                       const std::vector<Target>& targets, const std::vector<Finding*>& findings,
                       const Knowledge& knowledge);

}  // namespace kernfit::engine
