#include "rules/code/image_fit.h"

namespace kernfit::rules {
namespace {

// Tegra chips take no machine code but their own, and theirs runs nowhere else.
bool is_isolated(const Architecture* architecture, const Machine& machine) {
  if (architecture == nullptr || !architecture->isolated) return false;
  return !architecture->isolated_until || machine.driver().cuda < *architecture->isolated_until;
}

Load load_of(const CodeImage& image, const Machine& machine) {
  if (image.kind == ImageKind::kOther) return Load::kUnknown;
  if (!fits_gpu(image, machine)) return Load::kNoCode;
  if (image.kind == ImageKind::kLto) return Load::kLinkInput;

  const bool is_ptx = image.kind == ImageKind::kPtx;
  const Answer compiles = is_ptx ? machine.compiles(image.ptx) : Answer::kYes;
  if (compiles == Answer::kNo) return Load::kPtxTooNew;
  if (image.compression == Compression::kZstd && !machine.reads_zstd()) return Load::kCodecTooNew;

  const JitSwitches& jit = machine.target().jit;
  // NVIDIA does not say which of the two wins.
  if (!jit.forced_by.empty() && !jit.disabled_by.empty()) return Load::kUnknown;
  if (!(is_ptx ? jit.disabled_by : jit.forced_by).empty()) return Load::kSwitchedOff;
  if (compiles == Answer::kUnknown || image.compression == Compression::kOther)
    return Load::kUnknown;
  return is_ptx ? Load::kJit : Load::kNative;
}

// Images come in ascending order, so among equals this keeps the one nearest to the GPU.
void keep_better(const CodeImage& image, const Machine& machine, Choice& best) {
  const Load load = load_of(image, machine);
  if (load != Load::kNoCode && load <= best.load) best = {load, &image};
}

}  // namespace

bool fits_gpu(const CodeImage& image, const Machine& machine) {
  const Capability gpu = machine.capability();
  const Architecture* architecture = machine.knowledge().architecture(image.arch.capability);
  // Thor was sm_101 before it became sm_110, and was never of sm_100's family.
  const Capability built_for =
      architecture != nullptr ? architecture->capability : image.arch.capability;
  if (built_for == gpu) return true;
  if (image.arch.suffix == ArchSuffix::kSpecific) return false;

  const bool later_in_family = gpu.major == built_for.major && gpu.minor > built_for.minor;
  if (image.kind == ImageKind::kCubin) {
    return later_in_family && !is_isolated(architecture, machine) &&
           !is_isolated(machine.architecture(), machine);
  }
  return image.arch.suffix == ArchSuffix::kFamily ? later_in_family : gpu > image.arch.capability;
}

Choice choose_image(const ModuleGroup& modules, const Machine& machine) {
  Choice best;
  for (const auto& [image, totals] : modules.images) keep_better(image, machine, best);
  return best;
}

Choice choose_image(const std::set<CodeImage>& images, const Machine& machine) {
  Choice best;
  for (const CodeImage& image : images) keep_better(image, machine, best);
  return best;
}

}  // namespace kernfit::rules
