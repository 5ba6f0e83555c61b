#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "knowledge/rows/problems.h"

namespace kernfit::inline knowledge {

// The rows in data/ must name entries of their file's [sources]. An overlay's need not.
enum class SourceRule : std::uint8_t { kRequired, kOptional };

// Turns a TOML table into the flat form that row.h reads, without the rows that it has problems
// with. Throws TableError only if the table is of a later version of the format.
std::string flatten_table(std::string_view file, std::string_view toml_text, SourceRule rule,
                          Problems& problems);

}  // namespace kernfit::inline knowledge
