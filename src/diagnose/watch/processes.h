// Follows a command's processes, and the programs and libraries that they use.
#pragma once

#include <set>
#include <string>

#include "model/run.h"
#include "os/process.h"

namespace kernfit::diagnose {

class ProcessTree {
 public:
  explicit ProcessTree(os::ProcessId root) : live_{root}, ever_{root} {}

  // Finds new descendants, also of those whose parents have gone.
  void refresh();
  // Adds the program and the libraries of each live process.
  void record_programs(std::vector<SeenProgram>& programs) const;
  // True also for a process that has ended.
  bool has(os::ProcessId pid) const { return ever_.contains(pid); }

 private:
  std::set<os::ProcessId> live_;
  std::set<os::ProcessId> ever_;
};

// "python train.py", or empty if there is no such process.
std::string process_name(os::ProcessId pid);

}  // namespace kernfit::diagnose
