// Notes on how far a verdict can be trusted.
#pragma once

#include <vector>

#include "model/finding.h"
#include "model/stack.h"
#include "rules/machine.h"

namespace kernfit::rules {

std::vector<Finding> notes_for(const Stack& stack, const Machine& machine);

}  // namespace kernfit::rules
