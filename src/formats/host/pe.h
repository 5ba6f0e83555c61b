// Windows programs and DLLs (PE), and the objects that they are linked from (COFF).
#pragma once

#include <string_view>
#include <vector>

#include "formats/host/layout.h"
#include "io/bytes.h"

namespace kernfit::formats {

bool looks_like_pe(std::string_view head);
bool looks_like_coff_object(std::string_view head);

// For both kinds of file.
Layout read_pe_layout(const io::ByteSource& source);

// What read_pe_layout will need from the middle of a file that starts with `head`.
std::vector<io::Range> pe_ranges_to_keep(std::string_view head);

}  // namespace kernfit::formats
