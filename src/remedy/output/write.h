#pragma once

#include "subjects/project/sources.h"

namespace kernfit::remedy {

// Writes all the edited files or none, each with its owner, group, mode, extended attributes
// and links. Throws if one lies outside the project, has changed since it
// was read, or cannot be written.
void write_edits(subjects::Sources before, const subjects::Sources& after);

}  // namespace kernfit::remedy
