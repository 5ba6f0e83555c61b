// A version may be a variable's value. Changing it there changes every other use too.
#pragma once

#include <span>
#include <string>

#include "remedy/edits/project_text.h"

namespace kernfit::remedy {

// If `edited` is a version that a variable is set to: the place of a use of that variable which has
// nothing to do with what is `named`. Otherwise empty. With `moves_image`, a use that names CUDA or
// the system is meant to follow.
std::string find_other_use(const subjects::SourceSpan& edited, const SourceFiles& files,
                           std::span<const subjects::SourceSpan> named, bool moves_image);

}  // namespace kernfit::remedy
