#pragma once

#include <string>
#include <vector>

namespace kernfit::os {

struct FileChange {
  std::string path;  // not a symbolic link
  std::string old_bytes;
  std::string new_bytes;
};

// Changes all the files or none. Each keeps its owner, group, mode, ACL, extended attributes and
// hard links. Throws an error that names the file, and says whether anything was changed.
void replace_files(const std::vector<FileChange>& changes);

}  // namespace kernfit::os
