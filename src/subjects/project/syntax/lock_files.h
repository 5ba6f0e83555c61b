// A lock file is a resolution, so it takes the place of what the manifest asks for.
#pragma once

#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

// Makes the open run that of the lock file, gives the manifest's `pins` their locked versions, and
// adds one for each GPU package that only other packages ask for. Where the manifest forbids what
// is locked, the installer would lock again: that is in doubt, unless a fix has just edited it.
void apply_lock_file(const Reading& reading, const SourceFile& lock, const Selection& selection,
                     bool is_edited, std::vector<Pin>& pins);

}  // namespace kernfit::subjects
