#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "io/bytes.h"
#include "os/descriptor.h"

namespace kernfit::io {

// A regular file on disk. It is read with pread and never mapped: a file that shrinks or a network
// mount that fails then gives an error instead of a signal, and no page counts as resident.
class File final : public ByteSource {
 public:
  // Throws for anything but a readable regular file, and never waits for a FIFO's writer.
  explicit File(const std::string& path);
  explicit File(os::Descriptor descriptor);

  std::uint64_t size() const override { return size_; }
  void fill(std::uint64_t offset, std::span<char> out) const override;

 private:
  os::Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

// Why a path could not be opened, for an errno value.
std::string describe_error(int error);
// Why something of this mode is not read: "a FIFO, not a regular file".
std::string describe_special_file(mode_t mode);

// The start of a small file, such as those in /proc whose size reads as zero.
std::optional<std::string> read_small_file(const std::string& path);

}  // namespace kernfit::io
