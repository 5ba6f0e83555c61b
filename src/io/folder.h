#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernfit::io {

struct FolderEntry {
  std::string path;  // as the user would type it
  std::string name;  // the path below the folder that was named
  std::uint64_t size = 0;
  bool is_subject = false;  // named directly

  std::string problem;  // why it cannot be read; empty for a regular file
  bool is_missing = false;
  bool is_broken_link = false;
};

// Every file at or below `subjects`, in the order of the subjects and then of their names.
// Symbolic links are followed. A file with several names is listed once, by its real name if the
// walk meets that. The files and folders in `excluded` are left out, by any name.
std::vector<FolderEntry> list_files(const std::vector<std::string>& subjects,
                                    const std::vector<std::string>& excluded = {});

}  // namespace kernfit::io
