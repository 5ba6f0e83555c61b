// Many Dockerfiles clone the repository that they lie in, rather than copy it.
#pragma once

#include <span>

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// The folder that this command makes, if it is a `git clone` of the project's default branch.
std::optional<std::string> find_own_clone(const Reading& reading, std::span<const Traced> words);

}  // namespace kernfit::subjects
