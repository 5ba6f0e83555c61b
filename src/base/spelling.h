// Finds what a mistyped word was meant to be.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace kernfit::inline base {

// The number of letters to add, drop, change or swap.
std::size_t edit_distance(std::string_view a, std::string_view b);

// Empty if none is near.
std::string_view nearest_word(std::string_view typed, const std::vector<std::string_view>& words);

}  // namespace kernfit::inline base
