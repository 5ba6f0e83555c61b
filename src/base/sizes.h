#pragma once

#include <cstddef>
#include <cstdint>

namespace kernfit::inline base {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

}  // namespace kernfit::inline base
