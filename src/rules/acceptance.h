// Findings that a project accepts become notes.
#pragma once

#include "model/stack.h"

namespace kernfit::rules {

// True if it was accepted.
bool accept(Finding& finding, const Stack& stack, const Target& target);

}  // namespace kernfit::rules
