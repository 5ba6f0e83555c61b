// Findings about a file's GPU code: no-code-for-gpu, ptx-too-new, zstd's driver floor, and JIT.
#pragma once

#include <vector>

#include "model/finding.h"
#include "rules/context.h"

namespace kernfit::rules {

std::vector<Finding> judge_code(const CodeContext& code);

}  // namespace kernfit::rules
