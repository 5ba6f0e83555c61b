// Finds GPU software that was built for a newer Linux than the one that it is on.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

std::vector<Finding> judge_glibc(const Context& context);

}  // namespace kernfit::rules
