// PTX is GPU assembly as text, which the driver compiles when it loads it.
#pragma once

#include <optional>
#include <string_view>

#include "formats/cuda/image_contents.h"
#include "io/window.h"
#include "model/gpu_code.h"

namespace kernfit::formats {

struct Ptx {
  Arch arch;
  PtxVersion version;
  ImageContents contents;
};

// Whether the first thing after blanks and comments is a .version directive.
bool looks_like_ptx(std::string_view head);

// What the .target near the start names, if `head` reaches that far.
std::optional<Arch> ptx_target_in(std::string_view head);

// Reads up to a zero byte or the end, in one pass.
Ptx read_ptx(io::Window& window);

}  // namespace kernfit::formats
