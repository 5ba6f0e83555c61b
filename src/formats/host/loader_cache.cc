#include "formats/host/loader_cache.h"

#include "io/fields.h"

namespace kernfit::formats {

std::map<std::string, std::vector<std::string>> read_loader_cache(std::string_view bytes) {
  // Before glibc 2.32, a table in an older format comes first.
  if (bytes.starts_with("ld.so-1.7.0")) {
    const std::uint64_t end = 16 + std::uint64_t{12} * io::u32(bytes, 12);
    bytes.remove_prefix(std::min<std::uint64_t>(bytes.size(), (end + 7) / 8 * 8));
  }
  if (!bytes.starts_with("glibc-ld.so.cache1.1")) throw ReadError("corrupt: not a loader's cache");

  constexpr std::uint64_t kCacheHeaderSize = 48;
  constexpr std::uint64_t kEntrySize = 24;
  constexpr std::size_t kLongestPath = 4096;
  std::size_t text_bytes = 0;
  const auto text = [&](std::uint64_t field_offset) {
    const std::string_view found = io::text_at(bytes, io::u32(bytes, field_offset), kLongestPath);
    if ((text_bytes += found.size()) > io::kLargestTable)
      throw TooLarge("it has over 32 MiB of paths");
    return std::string(found);
  };
  std::map<std::string, std::vector<std::string>> paths;
  for (std::uint64_t i = 0; i < io::u32(bytes, 20); ++i) {
    const std::uint64_t entry = kCacheHeaderSize + i * kEntrySize;
    paths[text(entry + 4)].push_back(text(entry + 8));
  }
  return paths;
}

}  // namespace kernfit::formats
