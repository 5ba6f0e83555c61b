// Which build of one package one run of an installer takes from the catalogue.
#pragma once

#include "subjects/project/resolve.h"

namespace kernfit::subjects {

using Pins = std::vector<const Pin*>;

// The locked version, or else what the pin admits.
std::string specifier_of(const Pin& pin);
// The pin may be that of a companion.
bool allows(const Pin& pin, const Build& build);

// `pins` are those of the package and its companions, among all of the run's `step`.
Resolved request_build(const std::string& name, const Pins& pins, const Pins& step,
                       const LibraryVersion& python, const ProjectOptions& options,
                       const Catalogue& catalogue);

}  // namespace kernfit::subjects
