// library-conflict: the wrong copy of a CUDA library wins.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

std::vector<Finding> judge_library_conflicts(const Context& context);

}  // namespace kernfit::rules
