// The driver's rules for loading one module.
#pragma once

#include <cstdint>

#include "model/gpu_code.h"
#include "rules/machine.h"

namespace kernfit::rules {

// From best to worst.
enum class Load : std::uint8_t {
  kNative,
  kJit,
  kUnknown,      // an entry that kernfit cannot judge may serve
  kLinkInput,    // a link step that is still to come decides
  kSwitchedOff,  // an image fits, and a CUDA_*_JIT variable rules it out
  kCodecTooNew,
  kPtxTooNew,
  kNoCode,
};

inline bool succeeds(Load load) {
  return load <= Load::kJit;
}
inline bool fails(Load load) {
  return load >= Load::kSwitchedOff;
}

// Whether the image is for this GPU, whatever the driver's age and switches.
bool fits_gpu(const CodeImage& image, const Machine& machine);

struct Choice {
  Load load = Load::kNoCode;
  const CodeImage* image =
      nullptr;  // the one that comes closest to loading, if any is for this GPU
};

Choice choose_image(const ModuleGroup& modules, const Machine& machine);
Choice choose_image(const std::set<CodeImage>& images, const Machine& machine);

}  // namespace kernfit::rules
