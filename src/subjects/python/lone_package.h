#pragma once

#include <optional>

#include "subjects/python/installation.h"

namespace kernfit::subjects {

// Nothing if the archive is not a wheel, an egg or a conda package. Throws ReadError.
std::optional<Installation> read_lone_package(const io::Tree& tree);

}  // namespace kernfit::subjects
