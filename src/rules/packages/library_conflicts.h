// library-conflict: the wrong copy of a CUDA library wins.
#pragma once

#include <vector>

#include "rules/suspect.h"

namespace kernfit {

std::vector<Finding> judge_library_conflicts(const Trial& trial);

}  // namespace kernfit
