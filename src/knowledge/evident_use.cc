#include "knowledge/evident_use.h"

#include <algorithm>

namespace kernfit::inline knowledge {

bool is_evident_gpu_user(const Component& component, const Knowledge& knowledge) {
  const Software& software = knowledge.software();
  if (!component.is_loaded) return false;
  if (component.is_only_declared()) return component.cuda.has_value();
  if (component.framework) return !software.framework(component.framework->name)->on_demand;
  if (!component.indirect_files.empty() && component.package) {
    const GpuUser* row = software.gpu_user_of_package(*component.package);
    if (row != nullptr && !row->optional) return true;
  }
  const auto has_own_kernels = [&](const Binary& binary) {
    return binary.has_code() &&
           !(binary.library && knowledge.library(binary.library->name)->nvidia);
  };
  return std::ranges::any_of(component.binaries, has_own_kernels) &&
         !software.is_supplier(component.name);
}

}  // namespace kernfit::inline knowledge
