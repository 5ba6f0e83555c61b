#include "os/private_folder.h"

#include <cstdlib>
#include <filesystem>

#include "os/file.h"

namespace kernfit::os {

PrivateFolder::PrivateFolder(const std::string& parent)
    : path_(std::filesystem::absolute(parent.empty() ? "/tmp" : parent) / "kernfit-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr)
    throw ReadError("cannot make a temporary folder: " + describe_error(last_error()));
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void PrivateFolder::write(const std::string& name, std::string_view bytes) const {
  File::open(path_ + "/" + name, File::Mode::kCreate).write(bytes);
}

}  // namespace kernfit::os
