#pragma once

#include "knowledge/knowledge.h"
#include "model/stack.h"

namespace kernfit::inline knowledge {

// Whether the component is itself a reason to want a GPU. NVIDIA's libraries are not, since they
// only serve other software.
bool is_evident_gpu_user(const Component& component, const Knowledge& knowledge);

}  // namespace kernfit::inline knowledge
