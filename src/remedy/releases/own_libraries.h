#pragma once

#include <optional>

#include "knowledge/knowledge.h"
#include "model/stack.h"

namespace kernfit::remedy {

// Where a package loads the system's CUDA libraries and one of those is at fault: the plan that
// gives it NVIDIA's wheels for its own CUDA release, and puts them first.
std::optional<Plan> advise_own_libraries(const Component& library, const Stack& stack,
                                         const Knowledge& knowledge);

}  // namespace kernfit::remedy
