// What a move does to the rest of a project. No installer is asked, so this knows only the packages
// that are bound to a framework, and the places where a CUDA release is commonly named.
#pragma once

#include <string>
#include <vector>

#include "model/finding.h"
#include "subjects/project/project.h"

namespace kernfit::remedy {

// Why the edited project is no cure, whatever the rules say of it. Empty if nothing speaks against
// it.
std::string find_obstacle_to(const subjects::Project& after, const subjects::Project& before,
                             const Knowledge& knowledge);

// Whether every declaration that counts gets the same builds as before.
bool keeps_builds(const subjects::Project& after, const subjects::Project& before,
                  const Knowledge& knowledge);

// What keeps "it runs" from being known. Each is `unknown`, with the cause not-checked. If `after`
// has been resolved, there is no doubt about its pins.
std::vector<Finding> doubts_about(const subjects::Project& after, const subjects::Project& before,
                                  bool is_resolved, const Knowledge& knowledge);

}  // namespace kernfit::remedy
