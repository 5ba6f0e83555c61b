// Many machines as targets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::inline model {

enum class Scheduler : std::uint8_t { kNone, kKubernetes, kSlurm };

// Nodes that the rules and their scheduler cannot tell apart. A node with two kinds of GPU is in
// two.
struct NodeGroup {
  Target target;
  std::vector<Finding> findings;  // that `host` made there
  std::vector<std::string> nodes;
  Scheduler scheduler = Scheduler::kNone;
  std::map<std::string, std::string>
      labels;  // Kubernetes' that the target comes from, or Slurm's "gres"
  // By node: its label kubernetes.io/hostname, which need not be its name.
  std::map<std::string, std::string> hostnames = {};
  // Nodes with another maker's GPUs. They are not judged, but a job that asks for any GPU can land
  // on them.
  std::vector<std::string> foreign_nodes = {};
  bool has_real_names = true;  // false where the inventory names no machine
};

struct Selection {
  std::vector<std::string> able;    // every GPU of theirs runs it
  std::vector<std::string> unable;  // or not known to be able
  std::string slurm_option;
  std::string node_affinity;  // YAML for a pod's spec
};

// What `check` found.
struct CheckReport {
  std::vector<Result> results;
  std::optional<Selection> selection;

  Verdict verdict() const {
    Verdict worst = Verdict::kNoGpuCode;
    for (const Result& result : results) worst = std::min(worst, result.verdict);
    return worst;
  }
};

}  // namespace kernfit::inline model
