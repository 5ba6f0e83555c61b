#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/inflate.h"
#include "os/file.h"

namespace kernfit::io {

// Text as UTF-8, from a file or a pipe that may hold it in gzip or in UTF-16.
class TextStream {
 public:
  // The file must outlive the stream.
  explicit TextStream(const os::File& file);
  TextStream(const TextStream&) = delete;
  TextStream& operator=(const TextStream&) = delete;

  // Valid until the next call, and empty at the end. Throws ReadError.
  std::string_view next();

 private:
  std::string_view next_stored();
  std::string_view next_unpacked();

  const os::File& file_;
  bool has_ended_ = false;
  std::string stored_;
  std::string_view peeked_;
  std::unique_ptr<Inflater> gunzip_;
  std::string unpacked_;
  bool has_begun_ = false;
  std::string encoding_mark_;  // UTF-16's byte-order mark, or empty
  std::string undecoded_;
  std::string decoded_;
};

// A whole text as UTF-8. Its byte-order mark, if any, goes to `mark`.
std::string decode_text(std::string_view bytes, std::string& mark);
// The reverse.
std::string encode_text(const std::string& text, const std::string& mark);

}  // namespace kernfit::io
