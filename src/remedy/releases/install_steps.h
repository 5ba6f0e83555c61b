// Words a cure as commands, for packages that no file of a project lists.
#pragma once

#include "remedy/releases/release_search.h"

namespace kernfit::remedy {

// What to uninstall, install and set. For an environment it names all that changes, since an
// installer would leave the packages that need the old release as they are.
std::vector<Step> install_steps(const Cure& cure, const Outcome& present, Installer installer,
                                const Knowledge& knowledge);

// The command for a list as it is written, where nothing was resolved.
Install install_of_list(const subjects::Project& list, Installer installer,
                        const Knowledge& knowledge);

}  // namespace kernfit::remedy
