// The pins that a frozen file has for torch's sake, which stand in the way of another torch.
#pragma once

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

// Whether this build of torch asks for that package, in a version of its own choosing.
bool is_set_by_torch(const std::string& name, const Build& build);

// Takes out those that the old build set, and raises those that the new one does not accept. Gives
// the steps that the edits make.
std::vector<Step> edit_torch_needs(const Build& old, const Build& build,
                                   const subjects::Declaration& declaration,
                                   const subjects::Project& project, Edits& edits);

// Those that are left, and that the build does not accept.
std::vector<WrittenPin> unmet_torch_needs(const Build& build, const SourceFiles& files);

}  // namespace kernfit::remedy
