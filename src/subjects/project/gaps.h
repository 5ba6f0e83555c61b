// What could bring GPU code into a project without its declarations showing it. A project is only
// `runs` or `no-gpu-code` where there is no such thing.
#pragma once

#include "subjects/project/discovery.h"

namespace kernfit::subjects {

// The gaps of one declaration that matter whatever else the project names.
std::vector<Gap> gaps_in(const Declaration& declaration);

// The first install command of a README or its like that asks for a build which no declaration has.
// A fix can change that, so it is worked out for the project as it stands.
std::optional<ProjectGap> find_command_gap(const Project& project, const Knowledge& knowledge);

// The rest: packages whose needs are not known, sources that use what nothing declares, and parts
// that were not searched. It also gives the project its loose installs.
void add_project_gaps(Project& project, ProjectFiles files, const Knowledge& knowledge);

}  // namespace kernfit::subjects
