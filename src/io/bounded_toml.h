#pragma once

#include <string_view>

#include "base/toml.h"

namespace kernfit::io {

// Throws ReadError past the limits, and toml::parse_error for bad syntax.
toml::table parse_bounded_toml(std::string_view text);

}  // namespace kernfit::io
