// Tells the loss of a framework's everyday kernels from that of a few special ones.
#pragma once

#include <vector>

#include "rules/code/deciding_modules.h"
#include "rules/context.h"

namespace kernfit::rules {

// Whether a framework's file is of no use on this GPU, although some of its modules load.
bool lacks_general_kernels(const CodeContext& code, const std::vector<JudgedModules>& judged);

}  // namespace kernfit::rules
