// libarchive's writer would link in an XML library and a second one for cryptography.
#include "io/archive/members.h"
#include "io/inflate.h"

namespace kernfit::io {
namespace {

std::string little_endian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

}  // namespace

std::string zip_of(const std::string& name, const std::string& text) {
  constexpr int kFormatVersion = 20;
  constexpr int kFirstDay = 0x21;
  const auto zeros = [](std::size_t count) { return std::string(count, '\0'); };
  const std::uint32_t checksum = add_to_crc(0, text);
  const std::string version = little_endian(kFormatVersion, 2);
  const std::string size = little_endian(text.size(), 4);
  // Both headers have these. The zeros are for flags, compression and time, and for extra fields.
  const std::string fields = version + zeros(6) + little_endian(kFirstDay, 2) +
                             little_endian(checksum, 4) + size + size +
                             little_endian(name.size(), 2) + zeros(2);
  const std::string member = "PK\3\4" + fields + name + text;
  const std::string directory = "PK\1\2" + version + fields + zeros(14) + name;
  return member + directory + "PK\5\6" + zeros(4) + little_endian(1, 2) + little_endian(1, 2) +
         little_endian(directory.size(), 4) + little_endian(member.size(), 4) + zeros(2);
}

}  // namespace kernfit::io
