// A Julia depot: packages/NAME/SLUG/ names artifacts by their hashes, and artifacts/HASH/ holds
// those that have been downloaded.
#pragma once

#include <string>

#include "model/stack.h"
#include "subjects/binaries/volume.h"

namespace kernfit::subjects {

bool is_julia_depot(const io::Tree& tree, const std::string& folder);

// One component for the newest version of each package whose artifacts concern CUDA.
Stack read_julia_depot(Volume& volume, const std::string& folder);

}  // namespace kernfit::subjects
