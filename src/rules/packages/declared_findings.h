// What differs for a component that is only declared: it may be unknown to the catalogue, depend on
// a condition, or have yet to be compiled.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

// `findings` holds what the other rules found, and is amended in place.
void amend_for_declaration(const Context& context, std::vector<Finding>& findings);

}  // namespace kernfit::rules
