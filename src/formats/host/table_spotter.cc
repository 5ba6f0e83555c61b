#include "formats/host/table_spotter.h"

#include <algorithm>

#include "formats/byte_search.h"
#include "formats/host/elf.h"

namespace kernfit::formats {

TableSpotter::TableSpotter(io::StreamWindow& window, std::string_view head, std::uint64_t kept)
    : window_(window) {
  if (head.empty() || window.size() <= 2 * kept) return;
  // Every library needs libc.so.6. Cubins have section names too, but lie within the segments.
  landmarks_ = {{{std::string_view(".so.6\0", 6), kept},
                 {".shstrtab", std::max(kept, end_of_elf_segments(head))}}};
}

std::string_view TableSpotter::view(std::uint64_t offset, std::size_t wanted) {
  constexpr std::size_t kAround = 64 * kKiB;
  const std::string_view bytes = window_.view(offset, wanted);
  const std::uint64_t end = offset + bytes.size();
  for (Landmark& each : landmarks_) {
    if (each.times_left == 0 || each.from >= end) continue;
    const std::size_t start = std::max(each.from, offset) - offset;
    const std::size_t found = find_bytes(bytes.substr(start), each.text);
    each.from = end;
    if (found == std::string_view::npos) continue;
    --each.times_left;
    window_.keep({offset + start + found - std::min(start + found, kAround), 2 * kAround});
  }
  return bytes;
}

}  // namespace kernfit::formats
