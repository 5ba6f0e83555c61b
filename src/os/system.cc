#include "os/system.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <ctime>

namespace kernfit::os {

SystemNames system_names() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, std::string("linux/") + system.machine};
}

std::string own_program() {
  return "/proc/self/exe";
}

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// Each thread's own heap reserves 64 MiB of addresses, which `ulimit -v` counts as used.
void fit_heap_to_limits() {
  rlimit addresses{};
  if (::getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
    ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
}

}  // namespace kernfit::os
