// Limits that a library's code does not show, such as cuDNN 7's on Ampere.
#pragma once

#include <optional>
#include <string>

#include "model/finding.h"
#include "model/stack.h"
#include "rules/machine.h"

namespace kernfit::rules {

// The worst of the table's limits that the GPU breaks.
std::optional<Finding> judge_library_limits(const std::string& name, const Binary& binary,
                                            const Machine& machine);

}  // namespace kernfit::rules
