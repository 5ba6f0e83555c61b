// Walks the folders of Python packages.
#pragma once

#include <functional>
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

// Whether the Python files at or below `tops` hold any of these texts.
bool sources_mention(const Tree& tree, const std::vector<std::string>& tops,
                     const std::vector<std::string>& texts);

}  // namespace kernfit
