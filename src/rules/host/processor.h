// Whether the target's processor can run the subject's host code.
#pragma once

#include <optional>

#include "model/finding.h"
#include "model/stack.h"
#include "model/target.h"

namespace kernfit::rules {

// A fault if the subject is built for another processor than that of a named GPU's machine.
std::optional<Finding> judge_processor(const Stack& stack, const Target& target);

}  // namespace kernfit::rules
