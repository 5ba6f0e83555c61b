// Which of a package's files Python opens, going by their names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/stack.h"
#include "subjects/loader/places.h"

namespace kernfit::subjects {

// The extension modules of a package that suit the environment's Python and platform.
const std::vector<std::string>& extension_modules(const LoadContext& context,
                                                  const InstalledPackage& package);

// The Python version that a package's modules are named for. It has no parts if they do not tell.
LibraryVersion python_of_modules(const InstalledPackage& package);

// Whether the environment's Python could load it. Packages ship helpers for other platforms too.
bool suits_platform(const LoadContext& context, const std::string& path);

// For "cuda_v12/libx.so" or "x_sm90.so", the path without the number, and the number.
Alternative alternative_in_path(std::string_view path);

}  // namespace kernfit::subjects
