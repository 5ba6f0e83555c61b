#include "model/target.h"

#include "model/gpu_code.h"

namespace kernfit::inline model {

std::string Target::describe_gpu() const {
  if (!capability) return gpu.value_or("an unidentified GPU");
  return gpu ? *gpu + " (" + sm_name(*capability) + ")" : sm_name(*capability);
}

}  // namespace kernfit::inline model
