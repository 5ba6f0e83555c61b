// How far the reading has come, for whoever wants to show it.
#pragma once

#include <atomic>
#include <cstdint>

namespace kernfit::inline base {

// In bytes as they are stored. The total grows as more files are found.
struct Progress {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0;
  std::atomic<unsigned> candidates = 0;  // that the search for a fix has begun to try
};

inline Progress& reading_progress() {
  static Progress progress;
  return progress;
}

}  // namespace kernfit::inline base
