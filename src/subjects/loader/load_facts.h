#pragma once

#include "model/loading.h"
#include "subjects/python/imports.h"

namespace kernfit {

// What the rules need to know of an import: its CUDA libraries, and all that does not fit together.
Loading describe_loading(const Scene& scene, const Preloads& preloads, const PackageImport& import);

}  // namespace kernfit
