#include "io/gunzip.h"

#include "io/bytes.h"

namespace kernfit::io {

Gunzip::Gunzip(std::function<std::string_view()> next_input)
    : next_input_(std::move(next_input)), output_(256 * kKiB, '\0') {
  constexpr int kWithGzipHeader = 16;
  if (inflateInit2(&state_, kWithGzipHeader + MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

std::string_view Gunzip::next() {
  state_.next_out = reinterpret_cast<Bytef*>(output_.data());
  state_.avail_out = output_.size();
  while (state_.avail_out == output_.size()) {
    if (state_.avail_in == 0) {
      const std::string_view input = next_input_();
      state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      state_.avail_in = input.size();
    }
    // Another member may follow, or padding.
    if (is_between_members_ && (state_.avail_in == 0 || *state_.next_in != 0x1f)) break;
    if (is_between_members_) inflateReset(&state_);
    const int outcome = inflate(&state_, Z_NO_FLUSH);
    is_between_members_ = outcome == Z_STREAM_END;
    if (outcome == Z_BUF_ERROR) {
      throw ReadError("truncated: the compressed data ends early; was the download cut off?");
    }
    if (outcome != Z_OK && !is_between_members_) {
      throw ReadError("corrupt: it cannot be decompressed, or its CRC is wrong");
    }
  }
  return std::string_view(output_).substr(0, output_.size() - state_.avail_out);
}

}  // namespace kernfit::io
