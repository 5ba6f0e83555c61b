#pragma once

#include <cstddef>
#include <string_view>

namespace kernfit::formats {

// As haystack.find(needle), at the speed of memory. The needle has at least four bytes.
std::size_t find_bytes(std::string_view haystack, std::string_view needle);

}  // namespace kernfit::formats
