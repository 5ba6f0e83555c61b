#include "model/run.h"

#include <algorithm>
#include <csignal>

namespace kernfit::inline model {
namespace {

// A shell between kernfit and the program reports a signal as this plus its number.
constexpr int kBySignal = 128;

}  // namespace

bool Ending::is_failure() const {
  const int by = exit_code - kBySignal;
  return exit_code != 0 && by != SIGINT && by != SIGTERM && by != SIGHUP && by != SIGPIPE &&
         by != SIGQUIT;
}

bool Ending::was_killed() const {
  return exit_code == kBySignal + SIGKILL;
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
