#include "io/window.h"

#include <algorithm>
#include <cstring>

namespace kernfit::io {
namespace {

// Small enough to stay in a core's cache between the read and the search.
constexpr std::size_t kBlock = 256 * kKiB;

}  // namespace

void Window::append_to(std::string& out, Range range) {
  require_within(range, size(), "a part of it");
  while (range.size > 0) {
    const std::string_view bytes =
        view(range.offset, std::min<std::uint64_t>(range.size, kBlock)).substr(0, range.size);
    out += bytes;
    range = {range.offset + bytes.size(), range.size - bytes.size()};
  }
}

std::string_view SourceWindow::view(std::uint64_t offset, std::size_t wanted) {
  constexpr std::size_t kAfterJump = 512;
  if (offset >= size()) return {};
  const std::uint64_t left = size() - offset;
  if (offset < held_.offset || offset + std::min<std::uint64_t>(wanted, left) > held_.end()) {
    const bool sequential = offset <= held_.end() && offset >= held_.offset;
    const std::size_t ahead = sequential ? std::min<std::uint64_t>(4 * held_.size, kBlock) : 0;
    const std::size_t length = std::min<std::uint64_t>(std::max({wanted, ahead, kAfterJump}), left);
    if (buffer_.size() < length) buffer_.resize(length);
    source_.fill(offset, {buffer_.data(), length});
    held_ = {offset, length};
  }
  return std::string_view(buffer_).substr(offset - held_.offset, held_.end() - offset);
}

void KeptBytes::fill(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const auto piece = std::find_if(pieces_.begin(), pieces_.end(), [&](const Piece& candidate) {
      return Range{candidate.range.offset, candidate.bytes.size()}.holds(offset);
    });
    if (piece == pieces_.end()) {
      fetch_again({offset, out.size()});
      continue;
    }
    const std::size_t copied =
        piece->bytes.copy(out.data(), out.size(), offset - piece->range.offset);
    out = out.subspan(copied);
    offset += copied;
  }
}

void KeptBytes::fetch_again(Range range) const {
  constexpr int kMostExtraPasses = 6;
  const std::unique_ptr<ByteStream> again =
      ++extra_passes_ <= kMostExtraPasses && range.size <= 16 * kMiB ? stream_.reopen() : nullptr;
  if (!again) {
    throw ReadError("its tables lie too far from both ends to be read in one pass; unpack it");
  }
  // What is wanted next is usually close by.
  const std::uint64_t start = range.offset - std::min<std::uint64_t>(range.offset, kMiB);
  Piece piece{{start, std::min(size_, range.end() + kMiB) - start}, {}};
  StreamWindow(*again).append_to(piece.bytes, piece.range);
  pieces_.push_back(std::move(piece));
}

void KeptBytes::keep(Range range) {
  if (range.offset >= size_) return;
  range.size = std::min(range.size, size_ - range.offset);
  pieces_.push_back({range, {}});
  pieces_.back().bytes.reserve(range.size);
}

void KeptBytes::offer(std::uint64_t offset, std::string_view bytes) {
  for (Piece& piece : pieces_) {
    const std::uint64_t next = piece.range.offset + piece.bytes.size();
    if (Range{offset, bytes.size()}.holds(next)) {
      piece.bytes += bytes.substr(next - offset, piece.range.end() - next);
    }
  }
}

std::string_view StreamWindow::view(std::uint64_t offset, std::size_t wanted) {
  if (offset < held_.offset) throw std::logic_error("a stream cannot be read backwards");
  offset = std::min(offset, size());
  const std::uint64_t needed_end = offset + std::min<std::uint64_t>(wanted, size() - offset);
  while (held_.end() < needed_end) {
    const std::uint64_t passed = std::min(offset - held_.offset, held_.size);
    held_ = {held_.offset + passed, held_.size - passed};
    const std::size_t room = std::min<std::uint64_t>(kBlock, size() - held_.end());
    if (buffer_.size() < held_.size + room) buffer_.resize(held_.size + room);
    if (passed > 0) std::memmove(buffer_.data(), buffer_.data() + passed, held_.size);

    const std::size_t got = stream_.read({&buffer_[held_.size], room});
    if (got == 0) throw ReadError("truncated: it is shorter than its stated size");
    kept_.offer(held_.end(), {&buffer_[held_.size], got});
    held_.size += got;
  }
  return std::string_view(buffer_).substr(offset - held_.offset, held_.end() - offset);
}

void StreamWindow::keep(Range range) {
  kept_.keep(range);
  kept_.offer(held_.offset, {buffer_.data(), held_.size});
}

const ByteSource& StreamWindow::finish() {
  view(size(), 0);
  return kept_;
}

std::size_t WindowStream::read(std::span<char> out) {
  const std::size_t wanted = std::min<std::uint64_t>(out.size(), range_.size - done_);
  if (wanted == 0) return 0;
  const std::size_t got = window_.view(range_.offset + done_, 1).copy(out.data(), wanted);
  done_ += got;
  return got;
}

}  // namespace kernfit::io
