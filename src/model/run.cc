#include "model/run.h"

#include <algorithm>
#include <array>

namespace kernfit::inline model {
namespace {

// A shell between kernfit and the program reports a signal as this plus its number.
constexpr int kBySignal = 128;
constexpr int kSigkill = 9;
// SIGHUP, SIGINT, SIGQUIT, SIGPIPE and SIGTERM, by which a user or a reader asks a program to end.
constexpr std::array kRequestsToEnd = {1, 2, 3, 13, 15};

}  // namespace

bool Ending::is_failure() const {
  return exit_code != 0 && std::ranges::count(kRequestsToEnd, exit_code - kBySignal) == 0;
}

bool Ending::was_killed() const {
  return exit_code == kBySignal + kSigkill;
}

int GpuMemory::peak_mib() const {
  int peak = 0;
  for (const MemoryPoint& point : points) peak = std::max(peak, point.used_mib);
  return peak;
}

int GpuMemory::percent(int mib) const {
  return static_cast<int>((100LL * mib + total_mib / 2) / total_mib);
}

}  // namespace kernfit::inline model
