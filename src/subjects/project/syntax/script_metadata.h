// A script may list its own dependencies in a comment (PEP 723). uv and pipx install those into an
// environment of the script's own, whatever the project declares.
#pragma once

#include "subjects/project/project.h"

namespace kernfit::subjects {

// For the first script that lists a package which may bring GPU code.
std::optional<ProjectGap> find_script_gap(const Sources& sources,
                                          const std::vector<std::string>& paths,
                                          const Catalogue& catalogue);

}  // namespace kernfit::subjects
