#pragma once

#include <vector>

#include "model/loading.h"
#include "subjects/python/imports.h"

namespace kernfit::subjects {

// The copy that each of a framework's rows in compilers.toml leads to, with its version.
std::vector<CompilerChoice> find_compilers(const LoadContext& context, const PackageImport& import);

}  // namespace kernfit::subjects
