#pragma once

#include "subjects/project/sources.h"

namespace kernfit {

// Writes all the edited files or none, each with its owner, group, mode, extended attributes
// and links. Throws if one lies outside the project, has changed since it
// was read, or cannot be written.
void write_edits(Sources before, const Sources& after);

}  // namespace kernfit
