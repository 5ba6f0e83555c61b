// library-missing, and the faults that show as a missing library.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

std::vector<Finding> judge_missing_libraries(const Context& context);

// One line of evidence for each place.
void add_places(Finding& finding, const std::vector<SearchedPlace>& searched);

}  // namespace kernfit::rules
