// What the system tells about other processes. Each answer is empty for one that has ended, or
// that may not be inspected.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/process.h"

namespace kernfit::os {

// Those of `processes` that still exist, and all their descendants.
std::set<ProcessId> with_descendants(std::set<ProcessId> processes);

std::string program_of(ProcessId process);
std::string current_folder_of(ProcessId process);
std::vector<std::string> arguments_of(ProcessId process);
// As "NAME=value".
std::vector<std::string> variables_of(ProcessId process);
// The paths of its program and of the libraries that it has loaded.
std::set<std::string> loaded_files_of(ProcessId process);

struct OomCount {
  long kills = 0;
  bool is_of_group = false;  // rather than of the whole machine
};

// How many processes the kernel has killed for lack of memory: in kernfit's control group where
// that is counted, or else on the machine. `root` is put in front of /proc and /sys.
std::optional<OomCount> count_oom_kills(const std::string& root = "");

}  // namespace kernfit::os
