// The pins of packages whose own needs are not known. Any of them may refuse another release of a
// framework, or break beside it.
#pragma once

#include "remedy/edits/project_text.h"

namespace kernfit::remedy {

// Those that keep an installer from taking a later release, one for each package.
std::vector<WrittenPin> find_unknown_pins(const subjects::Declaration& declaration,
                                          const subjects::Project& project,
                                          const Knowledge& knowledge);

}  // namespace kernfit::remedy
