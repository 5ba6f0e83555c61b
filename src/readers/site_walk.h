// Walks the folders of Python packages. It goes by names, and so opens none of their many files.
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

// `top` is a folder or a file.
Walk walk_package(const Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view name)>& is_wanted);

}  // namespace kernfit
