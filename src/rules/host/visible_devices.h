#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "model/host.h"

namespace kernfit::rules {

// The indices of the GPUs that a value of CUDA_VISIBLE_DEVICES selects, in its order.
std::vector<std::size_t> visible_devices(std::string_view mask, const std::vector<HostGpu>& gpus);

}  // namespace kernfit::rules
