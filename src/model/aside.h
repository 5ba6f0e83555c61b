#pragma once

#include <string_view>

namespace kernfit::inline model {

// Whether the path leads through a folder of examples, docs, tests or other people's code.
bool is_aside(std::string_view path);

}  // namespace kernfit::inline model
