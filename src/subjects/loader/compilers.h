#pragma once

#include <vector>

#include "model/loading.h"
#include "subjects/python/imports.h"

namespace kernfit {

// The copy that each of a framework's rows in compilers.toml leads to, with its version.
std::vector<CompilerChoice> find_compilers(const Scene& scene, const PackageImport& import);

}  // namespace kernfit
