#pragma once

#include <vector>

#include "model/loading.h"
#include "subjects/python/imports.h"

namespace kernfit::subjects {

// For each of the framework's rows in compilers.toml, the copy that it would use, and its version.
std::vector<CompilerChoice> find_compilers(const LoadContext& context, const PackageImport& import);

}  // namespace kernfit::subjects
