// GPU use that is no fatbin. Some programs hold no module: they open the driver themselves, and
// hand it code that they compile at run time or keep as plain data.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace kernfit::inline model {

// From the weakest to the strongest.
enum class GpuSign : std::uint8_t { kDriver, kPythonKernels, kNvenc, kNvrtc, kCubin, kPtx };

inline bool is_code(GpuSign sign) {
  return sign == GpuSign::kCubin || sign == GpuSign::kPtx;
}

// What one file shows of it.
struct IndirectUse {
  std::set<GpuSign> signs;
  std::string nvenc_driver;  // the oldest for its NVENC, if it states one

  bool operator==(const IndirectUse&) const = default;
};

// How far the user has shown that a component matters to them.
enum class Interest : std::uint8_t {
  kIncidental,  // it lies in a folder, or came as a dependency
  kChosen,      // it was installed for its own sake, or is part of a program that was named
  kNamed,       // as the subject, or after --only
};

}  // namespace kernfit::inline model
