#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kernfit::io {

std::string to_base64(std::string_view bytes);
// Empty if the text is not Base64.
std::string from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);

// The 32 bytes themselves.
std::string sha256(std::string_view bytes);
// The 64 bytes.
std::string sha512(std::string_view bytes);
// The 20 bytes, by which git names a file.
std::string sha1(std::string_view bytes);

enum class HashKind : std::uint8_t { kSha1, kSha256, kSha512 };

class Hash {
 public:
  explicit Hash(HashKind kind);

  void add(std::string_view bytes);
  std::string finish();

 private:
  std::shared_ptr<void> state_;
};

}  // namespace kernfit::io
