// A window slides forward over bytes, so that a parser written against it works the same on a file,
// where it skips what it does not need, and on a stream, where everything passes once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"

namespace kernfit::io {

class Window {
 public:
  virtual ~Window() = default;

  virtual std::uint64_t size() const = 0;
  // The bytes from `offset` on: at least `wanted` unless the end comes first, and often more. They
  // are valid until the next call, whose offset must not be lower.
  virtual std::string_view view(std::uint64_t offset, std::size_t wanted) = 0;

  // Appends a range of any size to `out`.
  void append_to(std::string& out, Range range);
};

// Reads little after a jump, and more and more while the reading is sequential.
class SourceWindow final : public Window {
 public:
  explicit SourceWindow(const ByteSource& source) : source_(source) {}

  std::uint64_t size() const override { return source_.size(); }
  std::string_view view(std::uint64_t offset, std::size_t wanted) override;

 private:
  const ByteSource& source_;
  std::string buffer_;
  Range held_;
};

// The parts of a stream that were set aside as it passed. Any other part takes another pass, and
// throws if the stream allows none. For one thread only.
class KeptBytes final : public ByteSource {
 public:
  explicit KeptBytes(const ByteStream& stream) : stream_(stream), size_(stream.size()) {}

  std::uint64_t size() const override { return size_; }
  void fill(std::uint64_t offset, std::span<char> out) const override;

  void keep(Range range);
  void offer(std::uint64_t offset, std::string_view bytes);

 private:
  struct Piece {
    Range range;
    std::string bytes;  // fills up from range.offset
  };

  void fetch_again(Range range) const;

  const ByteStream& stream_;
  std::uint64_t size_;
  mutable std::vector<Piece> pieces_;
  mutable int extra_passes_ = 0;
};

class StreamWindow final : public Window {
 public:
  explicit StreamWindow(ByteStream& stream) : stream_(stream), kept_(stream) {}

  std::uint64_t size() const override { return stream_.size(); }
  std::string_view view(std::uint64_t offset, std::size_t wanted) override;

  // Sets a range aside for later. It must not start before the last view.
  void keep(Range range);
  // Reads to the end of the stream.
  const ByteSource& finish();

 private:
  ByteStream& stream_;
  KeptBytes kept_;
  std::string buffer_;
  Range held_;
};

// A part of a window as a stream of its own.
class WindowStream final : public ByteStream {
 public:
  WindowStream(Window& window, Range range) : window_(window), range_(range) {}

  std::uint64_t size() const override { return range_.size; }
  std::size_t read(std::span<char> out) override;

 private:
  Window& window_;
  Range range_;
  std::uint64_t done_ = 0;
};

}  // namespace kernfit::io
