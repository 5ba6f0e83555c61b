// Whether a line of a project's file is of a kind that has no room for a secret. Hiding a diff's
// context costs little, so whatever is not known to be plain is taken for private.
#pragma once

#include <string_view>

namespace kernfit::remedy {

// Versions, tags, paths, variables, truth values, and addresses that are made of such words.
bool is_plain_value(std::string_view value);

// It speaks of no password or login, assigns only plain values, and holds no opaque word.
bool is_plain_line(std::string_view line);

}  // namespace kernfit::remedy
