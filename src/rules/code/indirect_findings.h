// Judges GPU use that is no fatbin.
#pragma once

#include <vector>

#include "rules/suspect.h"

namespace kernfit {

struct IndirectFindings {
  bool counts = false;  // the component is taken to use the GPU, and `findings` judge that
  std::vector<Finding> findings;
};

IndirectFindings judge_indirect_use(const Trial& trial);

// About the components that only can use the GPU.
std::vector<Finding> note_indirect_use(const Stack& stack, const Machine& machine);

}  // namespace kernfit
