// The GPU code in a file.
//
// nvcc turns each source file into one *module* (a fatbin). A module holds the same kernels several
// times over, as *images*: machine code (a cubin) for some GPUs, and PTX, which the driver can
// compile for later ones. The driver picks one image for each module separately.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/version.h"

namespace kernfit::inline model {

enum class ArchSuffix : std::uint8_t {
  kNone,
  kSpecific,  // sm_90a: this capability only
  kFamily,    // sm_100f: this capability and the later ones of its family
};

// What an image was compiled for.
struct Arch {
  Capability capability;
  ArchSuffix suffix = ArchSuffix::kNone;

  // Reads "sm_90a" and "compute_90a".
  static std::optional<Arch> parse(std::string_view text);
  auto operator<=>(const Arch&) const = default;
};

enum class ImageKind : std::uint8_t { kCubin, kPtx, kLto, kOther };
enum class Compression : std::uint8_t { kNone, kLz4, kZstd, kOther };

std::string_view name_of(ImageKind kind);
std::string_view name_of(Compression compression);

// All that the driver looks at when it picks an image.
struct CodeImage {
  ImageKind kind = ImageKind::kOther;
  Arch arch;
  Compression compression = Compression::kNone;
  PtxVersion ptx;  // for PTX only

  // "sm_90a", "compute_80" or "lto_80".
  std::string arch_name() const;
  auto operator<=>(const CodeImage&) const = default;
};

// "sm_86".
std::string sm_name(Capability capability);

struct ImageTotals {
  std::size_t count = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t unpacked_bytes = 0;

  ImageTotals& operator+=(const ImageTotals& other);
  bool operator==(const ImageTotals&) const = default;
};

enum class ModuleRole : std::uint8_t {
  kRegistered,   // the CUDA runtime loads it
  kEmbedded,     // lies in plain data, or is a bare file: the program loads it itself
  kLinked,       // the result of a device link (-rdc)
  kRelocatable,  // an input of a device link
};

// Where something lies in its file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool operator==(const Extent&) const = default;
};

// Modules that the driver cannot tell apart. A library has thousands of modules but few groups.
struct ModuleGroup {
  std::string section;
  ModuleRole role = ModuleRole::kRegistered;
  std::map<CodeImage, ImageTotals> images;
  std::size_t count = 0;
  Extent sample;  // the smallest of them

  // False for modules with no kernel or device variable of the program's own.
  bool has_code = false;
  // The newest toolkit that is named in the images that were opened.
  std::optional<ToolkitVersion> toolkit;

  // Mangled names, each with the images in which it was seen.
  std::map<std::string, std::set<CodeImage>> kernels;
  // Whether every module was opened, so that `kernels` lacks none.
  bool kernels_complete = true;

  bool operator==(const ModuleGroup&) const = default;
};

// A kernel's name as it stands in the source; the mangled name if it is not C++.
std::string demangle(const std::string& name);

}  // namespace kernfit::inline model
