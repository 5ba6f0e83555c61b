#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

namespace kernfit::io {
namespace {

os::Descriptor open_without_waiting(const std::string& path) {
  return os::Descriptor(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
}

}  // namespace

std::string describe_error(int error) {
  if (error == ELOOP) return "a loop of symbolic links";
  std::string message = std::generic_category().message(error);
  message.front() = static_cast<char>(std::tolower(message.front()));
  return message;
}

std::string describe_special_file(mode_t mode) {
  std::string kind = "a device";
  if (S_ISFIFO(mode)) kind = "a FIFO (named pipe)";
  if (S_ISSOCK(mode)) kind = "a socket";
  if (S_ISDIR(mode)) kind = "a folder";
  return kind + ", not a regular file";
}

File::File(const std::string& path) : File(open_without_waiting(path)) {}

File::File(os::Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  struct stat status {};
  if (!descriptor_.is_open() || ::fstat(descriptor_.get(), &status) != 0) {
    throw ReadError(describe_error(errno));
  }
  if (!S_ISREG(status.st_mode)) throw ReadError(describe_special_file(status.st_mode));
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void File::fill(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t got =
        ::pread(descriptor_.get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw ReadError(describe_error(errno));
    if (got == 0) throw ReadError("truncated: it is shorter than its stated size");
    out = out.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
}

std::optional<std::string> read_small_file(const std::string& path) {
  const os::Descriptor descriptor = open_without_waiting(path);
  if (!descriptor.is_open()) return std::nullopt;
  std::string text(64 * kKiB, '\0');
  std::size_t filled = 0;
  while (filled < text.size()) {
    const ssize_t got = ::read(descriptor.get(), &text[filled], text.size() - filled);
    if (got < 0) return std::nullopt;
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  text.resize(filled);
  return text;
}

}  // namespace kernfit::io
