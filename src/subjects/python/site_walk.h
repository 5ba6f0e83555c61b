// Walks the folders of Python packages.
#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "io/tree.h"
#include "subjects/binaries/volume.h"

namespace kernfit::subjects {

struct Walk {
  std::vector<std::string> files;  // those of a folder before those below it
  std::vector<Unreadable> unreadable;
};

// Counts the files reached through links to folders, by which a walk can meet one file many times.
using LinkedFiles = std::atomic<std::size_t>;

// `top` is a folder or a file. It goes by names, and so opens none of the many files. Throws
// ReadError past the limit on linked files, which walks share if they get one `linked_files`.
Walk walk_package(const io::Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view name)>& is_wanted,
                  LinkedFiles* linked_files = nullptr);

// Each folder that a tidy path is within, from the path itself upwards.
std::vector<std::string> path_and_folders_above(std::string_view path);

// Those of `texts` that the Python files at or below `tops` hold, until `enough` are found. Where
// the files cannot all be read, or are too many, any text may be there, and all are given.
std::set<std::string> find_in_sources(const Volume& volume, const std::vector<std::string>& tops,
                                      const std::set<std::string>& texts, std::size_t enough);

}  // namespace kernfit::subjects
