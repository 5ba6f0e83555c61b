// A cubin is GPU machine code in an ELF file.
#pragma once

#include <optional>
#include <string_view>

#include "formats/cuda/image_contents.h"
#include "io/bytes.h"
#include "model/gpu_code.h"

namespace kernfit::formats {

struct Cubin {
  Arch arch;
  ImageContents contents;
};

bool looks_like_cubin(std::string_view head);

Cubin read_cubin(const io::ByteSource& source);

// The oldest toolkit that can have written a cubin which starts with `head`.
std::optional<ToolkitVersion> toolkit_in_cubin_header(std::string_view head);

}  // namespace kernfit::formats
