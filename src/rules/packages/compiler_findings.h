// Findings about the compilers that a framework calls at run time.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

// For each tool, the choice that applies to this GPU.
std::vector<const CompilerChoice*> compilers_used(const Component& component,
                                                  const Machine& machine);

std::vector<Finding> judge_compilers(const Context& context);

}  // namespace kernfit::rules
