// Holds the versions of glibc that loaded files ask for against those that the loaded glibc
// defines.
#pragma once

#include <optional>

#include "subjects/python/imports.h"

namespace kernfit::subjects {

// Nothing if all are defined, or if the glibc that would be loaded cannot be read.
std::optional<GlibcShortfall> find_glibc_shortfall(const LoadContext& context,
                                                   const PackageImport& import);

}  // namespace kernfit::subjects
