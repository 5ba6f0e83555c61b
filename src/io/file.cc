#include "io/file.h"

namespace kernfit::io {

File::File(const std::string& path)
    : File(os::File::open(path, os::File::Mode::kReadWithoutWaiting)) {}

File::File(os::File file) : file_(std::move(file)) {
  const os::FileStatus status = file_.status();
  if (status.type != os::FileType::regular) throw ReadError(describe_special_file(status.type));
  size_ = status.size;
}

void File::fill(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const std::size_t got = file_.read_at(offset, out);
    if (got == 0) throw ReadError("truncated: it is shorter than its stated size");
    out = out.subspan(got);
    offset += got;
  }
}

std::string describe_special_file(os::FileType type) {
  std::string kind = "a device";
  if (type == os::FileType::fifo) kind = "a FIFO (named pipe)";
  if (type == os::FileType::socket) kind = "a socket";
  if (type == os::FileType::directory) kind = "a folder";
  return kind + ", not a regular file";
}

os::File open_input(const std::string& path) {
  return path == "-" ? os::File::duplicate(os::Stream::kInput)
                     : os::File::open(path, os::File::Mode::kRead);
}

}  // namespace kernfit::io
