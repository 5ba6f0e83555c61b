#include "io/bytes.h"

#include <algorithm>

namespace kernfit::io {

void require_within(Range range, std::uint64_t total, std::string_view what) {
  if (range.fits_in(total)) return;
  throw ReadError("truncated or corrupt: " + std::string(what) + " runs past the end (" +
                  std::to_string(total) + " bytes)");
}

std::string ByteSource::read(Range range, std::string_view what) const {
  require_within(range, size(), what);
  if (range.size > kLargestTable) {
    throw TooLarge(std::string(what) + " is over the limit of 32 MiB");
  }
  std::string bytes(range.size, '\0');
  fill(range.offset, bytes);
  return bytes;
}

std::string ByteSource::head(std::size_t wanted) const {
  return read({0, std::min<std::uint64_t>(wanted, size())}, "the start");
}

void MemorySource::fill(std::uint64_t offset, std::span<char> out) const {
  bytes_.copy(out.data(), out.size(), offset);
}

std::size_t SourceStream::read(std::span<char> out) {
  out = out.first(std::min<std::uint64_t>(out.size(), size() - offset_));
  if (!out.empty()) source_.fill(offset_, out);
  offset_ += out.size();
  return out.size();
}

std::shared_ptr<const ByteSource> slice_of(std::shared_ptr<const ByteSource> whole, Range range) {
  const SliceSource slice(*whole, range);
  const auto both = std::make_shared<std::pair<std::shared_ptr<const ByteSource>, SliceSource>>(
      std::move(whole), slice);
  return {both, &both->second};
}

}  // namespace kernfit::io
