// Walks the folders of Python packages.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "files/tree.h"
#include "model/stack.h"

namespace kernfit {

struct Walk {
  std::vector<std::string> files;  // those of a folder before those below it
  std::vector<Unreadable> unreadable;
};

// `top` is a folder or a file. It goes by names, and so opens none of the many files.
Walk walk_package(const Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view name)>& is_wanted);

// Those of `texts` that the Python files at or below `tops` hold, until `enough` are found. Where
// the files cannot all be read, or are too many, any text may be there, and all are given.
std::set<std::string> find_in_sources(const Tree& tree, const std::vector<std::string>& tops,
                                      const std::set<std::string>& texts, std::size_t enough);

}  // namespace kernfit
