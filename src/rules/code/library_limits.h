// Limits that a library's code does not show, such as cuDNN 7's on Ampere.
#pragma once

#include <optional>
#include <string>

#include "rules/context.h"

namespace kernfit::rules {

// The worst of the table's limits that the GPU breaks.
std::optional<Finding> judge_library_limits(const CodeContext& code);

}  // namespace kernfit::rules
