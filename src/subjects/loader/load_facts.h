#pragma once

#include "model/loading.h"
#include "subjects/python/imports.h"

namespace kernfit::subjects {

// What the rules need to know of an import: its CUDA libraries, and all that does not fit together.
Loading describe_loading(const LoadContext& context, const Preloads& preloads,
                         const PackageImport& import);

}  // namespace kernfit::subjects
