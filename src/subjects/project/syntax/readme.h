// The way to install a project that its README gives.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// Follows the install commands of that one way in order, as a script.
void read_readme(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
