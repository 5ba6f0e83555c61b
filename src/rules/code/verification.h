// Sets the real driver's answers beside the rules'.
#pragma once

#include "model/stack.h"
#include "model/verification.h"
#include "rules/machine.h"

namespace kernfit::rules {

// For each kind of module with code. The inputs of a link count only where its result does not
// load.
std::vector<ModuleTest> predict_loads(const Binary& binary, const Machine& machine);

// Sets `agrees` and `verdict`. Where the two differ, the driver is right.
void conclude(Verification& verification);

}  // namespace kernfit::rules
