// Static libraries: the `ar` format of .a and .lib files.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "io/window.h"

namespace kernfit::formats {

bool looks_like_archive(std::string_view head);

// Calls `visit` with the range of each member, in order, leaving out the archive's own tables.
// A ReadError from `visit` gains the member's name.
void for_each_member(io::Window& window, const std::function<void(io::Range)>& visit);

}  // namespace kernfit::formats
