#pragma once

#include <zlib.h>

#include <functional>
#include <string>
#include <string_view>

namespace kernfit::io {

// Decompresses gzip and checks its CRC, which libarchive does not.
class Gunzip {
 public:
  // `next_input` gives the next compressed bytes, and none at their end.
  explicit Gunzip(std::function<std::string_view()> next_input);
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&state_); }

  // For input whose digest is checked anyway.
  void skip_crc() { inflateValidate(&state_, 0); }

  // Valid until the next call, and empty at the end. Throws ReadError.
  std::string_view next();

 private:
  std::function<std::string_view()> next_input_;
  z_stream state_{};
  bool is_between_members_ = false;
  std::string output_;
};

}  // namespace kernfit::io
