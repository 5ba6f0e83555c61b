// What /proc tells of a command's processes.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "model/run.h"

namespace kernfit::diagnose {

class ProcessTree {
 public:
  explicit ProcessTree(pid_t root) : live_{root}, ever_{root} {}

  // Finds new descendants, also of those whose parents have gone.
  void refresh();
  // Notes the program and the libraries of each.
  void look(std::vector<SeenProgram>& programs) const;
  // Also for one that has ended.
  bool has(pid_t pid) const { return ever_.contains(pid); }

 private:
  std::set<pid_t> live_;
  std::set<pid_t> ever_;
};

// "python train.py", or empty if there is no such process.
std::string process_name(pid_t pid);

// How many processes the kernel has killed for want of memory: in kernfit's control group where
// that is counted, or else on the machine. `root` stands before /proc and /sys.
std::optional<OomKills> count_oom_kills(const std::string& root);

}  // namespace kernfit::diagnose
