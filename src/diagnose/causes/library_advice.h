// How to get the CUDA libraries that a log finds missing.
#pragma once

#include <vector>

#include "diagnose/causes/failure.h"

namespace kernfit::diagnose {

// The CUDA releases that have all of them, oldest first. None if the tables know none of them.
std::vector<ToolkitVersion> toolkits_with_libraries(const Failure& failure);

// Installs them without root, and puts them where the loader looks. If the driver cannot run them,
// it upgrades that instead. Nothing if the tables name no package for them.
std::optional<Plan> advise_libraries(const Failure& failure);

}  // namespace kernfit::diagnose
