// Turns imports into a Stack, with one component for each package that concerns the GPU.
#pragma once

#include <deque>

#include "model/stack.h"
#include "readers/imports.h"

namespace kernfit {

// `only` narrows it to one package and what that loads.
Stack read_installation(const Scene& scene, const InstalledPackage* only);

// Adds to a file's component what loading the file leads to, and to `stack` the GPU libraries that
// it loads.
void follow_file(const Scene& scene, const std::string& path, Stack& stack, std::size_t component);

}  // namespace kernfit
