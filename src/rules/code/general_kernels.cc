// Kernels for one architecture, such as those for sm_90a, have a fallback. Kernels that were built
// for several generations are the fallback. If the PTX that should carry those to later GPUs is for
// one architecture alone, and they are most of the file, then nothing works there. In TensorFlow
// 2.20 they are 1,149 of 1,397 modules, and among them are Add, Mul and Cast.
#include "rules/code/general_kernels.h"

#include <set>

namespace kernfit::rules {
namespace {

bool is_general_with_narrow_ptx(const ModuleGroup& group) {
  std::set<int> generations;
  bool has_narrow_ptx = false;
  for (const auto& [image, totals] : group.images) {
    const bool is_plain = image.arch.suffix == ArchSuffix::kNone;
    if (image.kind == ImageKind::kCubin && is_plain)
      generations.insert(image.arch.capability.major);
    if (image.kind == ImageKind::kPtx && !is_plain) has_narrow_ptx = true;
  }
  return has_narrow_ptx && generations.size() > 1;
}

}  // namespace

bool lacks_general_kernels(const CodeContext& code, const std::vector<JudgedModules>& judged) {
  if (!code.context.component.framework) return false;
  std::size_t all = 0;
  std::size_t lost = 0;
  for (const JudgedModules& modules : judged) {
    all += modules.group->count;
    if (modules.choice.load == Load::kNoCode && is_general_with_narrow_ptx(*modules.group))
      lost += modules.group->count;
  }
  return 2 * lost > all;
}

}  // namespace kernfit::rules
