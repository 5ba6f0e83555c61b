#include "io/temporary_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>

#include "base/paths.h"

namespace kernfit::io {

TemporaryFile::TemporaryFile(const std::string& folder)
    : TemporaryFile(folder.empty() ? "/tmp" : folder, "") {}

TemporaryFile::TemporaryFile(std::string folder, std::string final_path)
    : folder_(std::move(folder)),
      path_(folder_ + "/kernfit-XXXXXX"),
      final_path_(std::move(final_path)),
      file_(::mkostemp(path_.data(), O_CLOEXEC)) {
  if (!file_.is_open()) fail();
  if (final_path_.empty()) ::unlink(std::exchange(path_, "").c_str());
}

TemporaryFile::TemporaryFile(os::Descriptor file) : folder_("memory"), file_(std::move(file)) {
  if (!file_.is_open()) fail();
}

TemporaryFile TemporaryFile::in_memory() {
  return TemporaryFile(os::Descriptor(::memfd_create("kernfit", MFD_CLOEXEC)));
}

TemporaryFile TemporaryFile::to_become(const std::string& path) {
  return {parent_path(path), path};
}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void TemporaryFile::fail() const {
  throw ReadError("cannot keep a file in " + folder_ + ": " + describe_error(errno));
}

void TemporaryFile::write(std::string_view bytes) {
  errno = ENOSPC;  // what a short write means
  if (::write(file_.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()))
    fail();
}

std::unique_ptr<File> TemporaryFile::finish() {
  if (!path_.empty() && std::rename(path_.c_str(), final_path_.c_str()) == 0) path_.clear();
  return std::make_unique<File>(std::move(file_));
}

}  // namespace kernfit::io
