// Turns imports into a Stack, with one component for each package that concerns the GPU.
#pragma once

#include <set>
#include <string>

#include "model/stack.h"
#include "subjects/python/imports.h"

namespace kernfit::subjects {

// Both throw ReadError past the limits of the loader.

// `only` narrows it to one package and what that loads.
Stack read_installation(const LoadContext& context, const InstalledPackage* only);

// Adds to a file's component what loading the file leads to, and to `stack` the GPU libraries that
// it loads. `listed` has the real paths of the stack's binaries, and gains those that are added.
void follow_file(const LoadContext& context, const std::string& path, Stack& stack,
                 std::size_t component, std::set<std::string>& listed);

}  // namespace kernfit::subjects
