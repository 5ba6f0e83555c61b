// The way into the rules for a log: Observations to an Explanation.
#pragma once

#include "diagnose/causes/testimony.h"
#include "model/explanation.h"

namespace kernfit {

Explanation explain(const Observations& seen, const Witnesses& witnesses,
                    const Knowledge& knowledge);

// Takes this machine for the one that wrote the log. What the log prints outranks it: the driver
// may have been changed since.
void assume_host(const Host& host, const HostReport& report, Observations& seen);

}  // namespace kernfit
