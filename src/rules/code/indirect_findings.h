// Judges GPU use that is no fatbin.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

struct IndirectFindings {
  bool counts = false;  // the component is taken to use the GPU, and `findings` judge that
  std::vector<Finding> findings;
};

IndirectFindings judge_indirect_use(const Context& context);

// About the components that only can use the GPU.
std::vector<Finding> note_indirect_use(const Stack& stack, const Machine& machine);

}  // namespace kernfit::rules
