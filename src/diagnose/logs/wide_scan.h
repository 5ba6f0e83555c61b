// Two passes over text that take sixteen bytes at a time.
#pragma once

#include <cstddef>
#include <string_view>

namespace kernfit::diagnose {

std::size_t count_lines(std::string_view text);

// False only if the text lacks "error", "fail", "fall" and "invalid", in any case.
bool may_hold_error(std::string_view text);

}  // namespace kernfit::diagnose
