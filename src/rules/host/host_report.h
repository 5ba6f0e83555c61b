// From what was seen on a machine to its targets and findings.
#pragma once

#include "knowledge/knowledge.h"
#include "model/host.h"

namespace kernfit::rules {

HostReport judge_host(const Host& host, const Knowledge& knowledge);

}  // namespace kernfit::rules
