#pragma once

#include <string>

#include "io/bytes.h"
#include "os/file.h"

namespace kernfit::io {

// A regular file on disk. It is read with pread and never mapped: a file that shrinks or a network
// mount that fails then gives an error instead of a signal, and no page counts as resident.
class File final : public ByteSource {
 public:
  // Throws for anything but a readable regular file, and never waits for a FIFO's writer.
  explicit File(const std::string& path);
  explicit File(os::File file);

  std::uint64_t size() const override { return size_; }
  void fill(std::uint64_t offset, std::span<char> out) const override;

 private:
  os::File file_;
  std::uint64_t size_ = 0;
};

// Why something of this type is not read: "a socket, not a regular file".
std::string describe_special_file(os::FileType type);

// Opens a file or a pipe for reading in order; "-" is the standard input. Throws ReadError.
os::File open_input(const std::string& path);

}  // namespace kernfit::io
