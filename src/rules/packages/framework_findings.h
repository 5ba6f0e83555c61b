// Findings about a framework and its extensions: cpu-only-build, abi-mismatch, toolkit-mismatch and
// feature-needs-newer-gpu.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

std::vector<Finding> judge_framework(const Context& context);

// Whether the component itself is meant to use the GPU, by its code or by what it compiles.
bool uses_gpu(const Context& context);
bool uses_gpu(const Binary& binary);

// Whether it is an optional framework, such as Triton, that came with another package and does not
// support this GPU.
bool is_idle_on_this_gpu(const Context& context);

// These three are for an extension whose base is there.
bool has_other_cuda_major_than_base(const Context& context);
Finding toolkit_mismatch(const Context& context, Verdict verdict);
Finding abi_mismatch(const Context& context, Verdict verdict);

}  // namespace kernfit::rules
