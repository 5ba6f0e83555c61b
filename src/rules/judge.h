// The way into the rules: a Stack and a Target to a Result.
#pragma once

#include <vector>

#include "knowledge/knowledge.h"
#include "model/finding.h"
#include "model/stack.h"

namespace kernfit::rules {

// `host_findings` are the faults that were seen on the target itself.
Result judge(const Stack& stack, const Target& target, const std::vector<Finding>& host_findings,
             const Knowledge& knowledge);

// A result for each architecture that the subject's platform can have. `common` gives the driver,
// platform and switches.
std::vector<MatrixRow> judge_matrix(const Stack& stack, const Target& common,
                                    const Knowledge& knowledge);

}  // namespace kernfit::rules
