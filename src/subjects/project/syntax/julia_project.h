#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// The version of CUDA.jl in a Manifest.toml of either format, or its bounds in a Project.toml.
void read_julia_file(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
