// Findings about the driver's age: for the GPU, and for a file's toolkit.
#pragma once

#include <optional>

#include "rules/context.h"

namespace kernfit::rules {

// driver-lacks-gpu, by the tables. An upgrade goes as far as the driver that the software `needed`.
std::optional<Finding> judge_driver_for_gpu(const Machine& machine,
                                            const std::optional<Driver>& needed = std::nullopt);

// driver-too-old.
std::optional<Finding> judge_driver_for_toolkit(const CodeContext& code);

}  // namespace kernfit::rules
