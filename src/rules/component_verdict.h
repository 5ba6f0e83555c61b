// Applies all the rules to one component.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

// `of_target` is the verdict on the target itself. Its findings are added to `all_findings`, unless
// nothing loads it.
Part judge_component(const Context& context, Verdict of_target, std::vector<Finding>& all_findings);

}  // namespace kernfit::rules
