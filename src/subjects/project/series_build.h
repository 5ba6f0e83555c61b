// The builds that makers such as PyG publish for each CUDA release, on pages of their own.
#pragma once

#include "subjects/project/resolve.h"

namespace kernfit::subjects {

// Fills in the build if the pin tells its CUDA release, and the tables have its series. `variant`
// is the pin's local version, or the folder of its index. Says whether it did.
bool take_series_build(const Pin& pin, std::string variant, const Platform& platform,
                       const Catalogue& catalogue, Resolved& resolved);

// Gives each such build a conflict unless it is known to be made for the torch beside it.
void hold_series_against_torch(std::vector<Resolved>& all);

}  // namespace kernfit::subjects
