#pragma once

#include <optional>

#include "subjects/python/installation.h"

namespace kernfit {

// Nothing if the archive is not a wheel, an egg or a conda package. Throws ReadError.
std::optional<Installation> read_lone_package(const Tree& tree);

}  // namespace kernfit
