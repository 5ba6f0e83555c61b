#pragma once

#include "knowledge/knowledge.h"
#include "model/stack.h"

namespace kernfit::inline knowledge {

// Whether the component shows what a GPU is wanted for. NVIDIA's libraries do not: they serve
// something else.
bool is_evident_gpu_user(const Component& component, const Knowledge& knowledge);

}  // namespace kernfit::inline knowledge
