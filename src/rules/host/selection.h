// Which nodes can run a subject, and how to ask a scheduler for them.
#pragma once

#include "model/cluster.h"

namespace kernfit::rules {

// There is one result for each group.
Selection select_nodes(const std::vector<NodeGroup>& groups, const std::vector<Result>& results);

}  // namespace kernfit::rules
