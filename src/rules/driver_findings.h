// Findings about the driver's age: for the GPU, and for a file's toolkit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/suspect.h"

namespace kernfit {

// driver-lacks-gpu, by the tables.
std::optional<Finding> judge_driver_for_gpu(const Machine& machine);

// driver-too-old.
std::optional<Finding> judge_driver_for_toolkit(const Suspect& suspect);

}  // namespace kernfit
