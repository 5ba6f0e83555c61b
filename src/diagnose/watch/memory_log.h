// Keeps the probe's samples of GPU memory, in bounded room however long the run.
#pragma once

#include <deque>
#include <map>
#include <string_view>

#include "diagnose/watch/processes.h"
#include "model/run.h"

namespace kernfit::diagnose {

class MemoryLog {
 public:
  // One line of `probe watch`: "sample POOL TOTAL FREE UUID GPU SLICE", "holders POOL PID MIB ..."
  // or "process PID NAME". A pool is a GPU or a MIG slice.
  void add(std::string_view line, double seconds, ProcessTree& tree);
  bool has_samples() const { return !gpus_.empty(); }
  // The history of each GPU, given the times at which the command failed and ended.
  std::vector<GpuMemory> finish(double failure_seconds, double end_seconds) const;

 private:
  struct History {
    GpuMemory whole;
    double step = 0;  // the seconds that one of its points stands for
    std::deque<MemorySample> recent;
    std::vector<MemoryHolder> holders;
    std::set<int> first_pids;
  };

  void add_holders(History& history, const std::vector<std::string_view>& words, ProcessTree& tree);
  static void add_sample(History& history, MemorySample sample);

  std::map<int, History> gpus_;
  std::map<int, std::string> names_;  // NVML's, by pid
  bool pids_are_ours_ = false;        // NVML's ids are this container's, not the host's
};

}  // namespace kernfit::diagnose
