#include "formats/byte_search.h"

#include <cstdint>
#include <cstring>

namespace kernfit::formats {
namespace {

// The compiler's own vector types become AVX2, SSE2 or NEON, whichever the caller is built for.
using Bytes16 = char __attribute__((vector_size(16)));
using Bytes32 = char __attribute__((vector_size(32)));

// A block is searched byte by byte only if the needle's first and fourth bytes both occur in it,
// three apart. In random data that is one block in 256.
template <class Vector>
[[gnu::always_inline]] inline std::size_t search_blocks(std::string_view haystack,
                                                        std::string_view needle) {
  constexpr std::size_t kBlock = 256;
  constexpr std::size_t kSecondProbe = 3;
  std::size_t start = 0;
  for (; start + kBlock + kSecondProbe <= haystack.size(); start += kBlock) {
    Vector hits{};
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kBlock; i += sizeof(Vector)) {
      Vector first;
      Vector second;
      std::memcpy(&first, haystack.data() + start + i, sizeof first);
      std::memcpy(&second, haystack.data() + start + i + kSecondProbe, sizeof second);
      hits |= (first == needle[0]) & (second == needle[kSecondProbe]);
    }
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < sizeof hits; i += sizeof any) {
      std::uint64_t lanes = 0;
      std::memcpy(&lanes, reinterpret_cast<const char*>(&hits) + i, sizeof lanes);
      any |= lanes;
    }
    if (any == 0) continue;
    const std::size_t found = haystack.substr(start, kBlock + needle.size() - 1).find(needle);
    if (found != std::string_view::npos) return start + found;
  }
  return haystack.find(needle, start);
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] std::size_t search_avx2(std::string_view haystack,
                                                std::string_view needle) {
  return search_blocks<Bytes32>(haystack, needle);
}
#endif

}  // namespace

std::size_t find_bytes(std::string_view haystack, std::string_view needle) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return search_avx2(haystack, needle);
#endif
  return search_blocks<Bytes16>(haystack, needle);
}

}  // namespace kernfit::formats
