#include "rules/part_traits.h"

#include <algorithm>

namespace kernfit::rules {

void add_traits(const Component& component, Verdict verdict, Part& part) {
  if (component.is_declared()) {
    if (!part.where && !component.declared()->place.empty())
      part.where = component.declared()->place;
    if (verdict == Verdict::kRuns || verdict == Verdict::kJit) part.fine.push_back(component.str());
    return;
  }
  const std::vector<Binary>& binaries = component.binaries;
  if (!binaries.empty()) part.where = binaries.front().path;
  if (!component.brought_by.empty()) part.brought_by = component.brought_by;
  // A file that only links the runtime has no GPU code.
  const auto has_kernels_or_calls_some = [](const Binary& each) {
    return each.has_code() || each.library || !each.needed_gpu_libraries.empty();
  };
  part.is_meant_for_gpu =
      component.is_loaded && ((component.framework && !component.framework->lacks_cuda) ||
                              std::ranges::any_of(binaries, has_kernels_or_calls_some));
  part.is_known_library =
      !component.framework &&
      std::ranges::any_of(binaries, [](const Binary& each) { return each.library.has_value(); });
}

}  // namespace kernfit::rules
