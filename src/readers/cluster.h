// Reads an inventory: the output of `kernfit host --json` from any number of machines, of
// `kubectl get nodes -o json`, or of `scontrol show nodes`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/cluster.h"

namespace kernfit {

// "-" is standard input. Throws UsageError, which names the file.
std::vector<NodeGroup> read_inventories(const std::vector<std::string>& paths,
                                        const Knowledge& knowledge);

// Joins equal nodes as they come. A group's GPU is looked up once, however many nodes it has.
// It throws ReadError past the limits.
class NodeGrouper {
 public:
  explicit NodeGrouper(const Knowledge& knowledge) : knowledge_(knowledge) {}

  // `describe` is called for the first node of each key.
  void add(const std::string& node, const std::string& key,
           const std::function<NodeGroup()>& describe);

  // A scheduler's spelling, such as "nvidia_a100-sxm4-80gb" or "Tesla-T4-SHARED". It has no
  // capability if the tables do not settle one.
  const Target& look_up(const std::string& name);
  std::vector<NodeGroup> take() { return std::move(groups_); }

 private:
  void count_search();

  const Knowledge& knowledge_;
  std::map<std::string, std::size_t> index_;
  std::vector<NodeGroup> groups_;
  std::size_t nodes_ = 0;
  std::map<std::string, Target> looked_up_;
  std::size_t searches_ = 0;
};

// These throw ReadError.
void read_json_inventory(const std::string& text, NodeGrouper& grouper);
void read_slurm_inventory(const std::string& text, NodeGrouper& grouper);

}  // namespace kernfit
