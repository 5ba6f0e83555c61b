#pragma once

#include <string>

#include "subjects/project/sources.h"

namespace kernfit::remedy {

// From `before` to `after`, in the form that `git apply` takes in the project's root. It shows no
// secret; where that keeps a tool from applying it, its first line says so.
std::string unified_diff(subjects::Sources before, const subjects::Sources& after);

}  // namespace kernfit::remedy
