// Facts about this machine and this process.
#pragma once

#include <string>

namespace kernfit::os {

struct SystemNames {
  std::string host;
  std::string platform;  // such as "linux/x86_64"
};

SystemNames system_names();

// A path that opens the running kernfit, even if its file has been replaced since.
std::string own_program();

// The processor time that the calling thread has used.
double thread_seconds();

// Makes threads use less address space, if that is limited. Call it before any thread starts.
void fit_heap_to_limits();

}  // namespace kernfit::os
