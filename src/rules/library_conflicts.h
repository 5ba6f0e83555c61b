// library-conflict: the wrong copy of a CUDA library wins.
#pragma once

#include <vector>

#include "rules/suspect.h"

namespace kernfit {

std::vector<Finding> judge_library_conflicts(const Trial& trial);

// "libcudnn.so.9 (9.1.0) from nvidia-cudnn-cu12 9.1.0.70".
std::string describe_copy(const Copy& copy);

}  // namespace kernfit
