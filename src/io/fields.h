// Bounds-checked reads of little-endian fields. Every parser gets its numbers through these.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "io/bytes.h"

namespace kernfit::io {

static_assert(std::endian::native == std::endian::little);

template <class Number>
Number field(std::string_view bytes, std::uint64_t offset) {
  if (!Range{offset, sizeof(Number)}.fits_in(bytes.size())) {
    throw ReadError("truncated or corrupt: a header is cut short");
  }
  Number value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

inline std::uint8_t u8(std::string_view bytes, std::uint64_t offset) {
  return field<std::uint8_t>(bytes, offset);
}
inline std::uint16_t u16(std::string_view bytes, std::uint64_t offset) {
  return field<std::uint16_t>(bytes, offset);
}
inline std::uint32_t u32(std::string_view bytes, std::uint64_t offset) {
  return field<std::uint32_t>(bytes, offset);
}
inline std::uint64_t u64(std::string_view bytes, std::uint64_t offset) {
  return field<std::uint64_t>(bytes, offset);
}

// The text at `offset`, up to a zero byte or the end.
inline std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size()) throw ReadError("corrupt: a name lies outside its string table");
  bytes.remove_prefix(offset);
  return bytes.substr(0, bytes.find('\0'));
}

// The same, cut at `longest` bytes, where many entries may point to one long text.
inline std::string_view text_at(std::string_view bytes, std::uint64_t offset, std::size_t longest) {
  return text_at(bytes.substr(0, offset + longest), offset);
}

// The name of a library or a section, read from the source without the table around it.
inline std::string name_at(const ByteSource& source, std::uint64_t offset,
                           std::uint64_t longest = 512) {
  require_within({offset, 1}, source.size(), "a name");
  const std::uint64_t length = std::min(longest, source.size() - offset);
  return std::string(text_at(source.read({offset, length}, "a name"), 0));
}

}  // namespace kernfit::io
