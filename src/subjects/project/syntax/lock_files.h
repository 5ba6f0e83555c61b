// uv.lock and poetry.lock.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// Gives each pin of the manifest the version that is locked for it. Where the manifest seems not to
// allow that, the pin is in doubt, unless the lock is known to be outdated. Adds a pin for each GPU
// package that only other packages ask for.
void apply_lock_file(Reading& reading, const SourceFile& lock,
                     const std::vector<std::string>& extras, bool is_outdated,
                     std::vector<Pin>& pins);

}  // namespace kernfit::subjects
