// The two ways in which bytes reach a parser: at random from a source, or in order from a stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/errors.h"
#include "base/sizes.h"

namespace kernfit::io {

// No real table comes near this, and a damaged size must not decide how much memory is used.
inline constexpr std::size_t kLargestTable = 32 * kMiB;

struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
  bool holds(std::uint64_t position) const {
    return position >= offset && position - offset < size;
  }
  // Safe for any values that a file may claim.
  bool fits_in(std::uint64_t total) const { return offset <= total && size <= total - offset; }
};

// Throws unless `range`, which holds `what`, lies within `total` bytes.
void require_within(Range range, std::uint64_t total, std::string_view what);

// Several threads may read one source at once.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual std::uint64_t size() const = 0;
  // Fills `out` or throws. The caller has checked that the bytes lie within size().
  virtual void fill(std::uint64_t offset, std::span<char> out) const = 0;

  // Checks a range that the file itself gave, then reads it. `what` names it in an error.
  std::string read(Range range, std::string_view what) const;
  // The first `wanted` bytes, or all if there are fewer.
  std::string head(std::size_t wanted) const;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t size() const override { return bytes_.size(); }
  void fill(std::uint64_t offset, std::span<char> out) const override;

 private:
  std::string_view bytes_;
};

class SliceSource final : public ByteSource {
 public:
  SliceSource(const ByteSource& whole, Range range) : whole_(whole), range_(range) {}

  std::uint64_t size() const override { return range_.size; }
  void fill(std::uint64_t offset, std::span<char> out) const override {
    whole_.fill(range_.offset + offset, out);
  }

 private:
  const ByteSource& whole_;
  Range range_;
};

// Bytes that pass once, such as a member of a zip or tar file. Those formats state the size first.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  virtual std::uint64_t size() const = 0;
  // Reads up to out.size() bytes, and returns how many. Zero means the end.
  virtual std::size_t read(std::span<char> out) = 0;
  // The same bytes from their start, at the cost of another pass; null if they cannot be had.
  virtual std::unique_ptr<ByteStream> reopen() const { return nullptr; }
};

class SourceStream final : public ByteStream {
 public:
  explicit SourceStream(const ByteSource& source) : source_(source) {}
  std::uint64_t size() const override { return source_.size(); }
  std::size_t read(std::span<char> out) override;
  std::unique_ptr<ByteStream> reopen() const override {
    return std::make_unique<SourceStream>(source_);
  }

 private:
  const ByteSource& source_;
  std::uint64_t offset_ = 0;
};

// A slice that keeps the whole alive.
std::shared_ptr<const ByteSource> slice_of(std::shared_ptr<const ByteSource> whole, Range range);

}  // namespace kernfit::io
