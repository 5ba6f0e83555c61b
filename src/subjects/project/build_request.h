// Which build of one package one run of an installer takes from the catalogue.
#pragma once

#include "subjects/project/resolve.h"

namespace kernfit::subjects {

using Pins = std::vector<const Pin*>;

// The locked version, or else what the pin admits.
std::string specifier_of(const Pin& pin);
// torchvision before 0.3 is plain Python, and its setup.py asks for no release of torch.
bool takes_any_torch(const Pin& pin);
// Whether the pin, which may be that of a companion such as torchvision, admits the build.
bool allows(const Pin& pin, const Build& build);

// `step` has all pins of the run, and `pins` those of this package and its companions.
Resolved request_build(const std::string& name, const Pins& pins, const Pins& step,
                       const LibraryVersion& python, const ProjectOptions& options,
                       const Catalogue& catalogue);

}  // namespace kernfit::subjects
