// Puts all the rules to one component.
#pragma once

#include <vector>

#include "rules/suspect.h"

namespace kernfit {

// `of_target` is the verdict on the target itself. Its findings are added to `all_findings`, unless
// nothing loads it.
Part judge_component(const Trial& trial, Verdict of_target, std::vector<Finding>& all_findings);

}  // namespace kernfit
