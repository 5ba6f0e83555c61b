// What does this machine have, and is its driver healthy?
#pragma once

#include "engine/context.h"
#include "model/host.h"

namespace kernfit::engine {

struct ExaminedHost {
  Host host;
  HostReport report;
};

ExaminedHost examine_host(const Context& context);

}  // namespace kernfit::engine
