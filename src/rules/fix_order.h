// Puts a finding's fixes in the order in which they should be tried.
#pragma once

#include "model/finding.h"

namespace kernfit::rules {

// First those that can be followed as they are, then builds that may not exist, and last whatever
// takes root or a rebuild.
void order_fixes(Finding& finding);

}  // namespace kernfit::rules
