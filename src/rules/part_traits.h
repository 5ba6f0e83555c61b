#pragma once

#include "model/stack.h"

namespace kernfit::rules {

// Adds to `part` what the reports need to know of a component of it, which was judged `verdict`.
void add_traits(const Component& component, Verdict verdict, Part& part);

}  // namespace kernfit::rules
