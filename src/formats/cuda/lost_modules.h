#pragma once

#include "formats/cuda/fatbin.h"
#include "formats/host/layout.h"
#include "io/bytes.h"

namespace kernfit::formats {

// A block of zeros over a whole fatbin looks like padding. The record by which the CUDA runtime
// registers that fatbin remains, though: this throws ReadError if there are more records than
// fatbins.
void require_no_lost_modules(const Layout& layout, const Sweep& sweep,
                             const io::ByteSource& source);

}  // namespace kernfit::formats
