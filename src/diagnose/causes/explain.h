// The way into the rules for a log: Observations to an Explanation.
#pragma once

#include "diagnose/causes/assessment.h"
#include "model/explanation.h"

namespace kernfit::diagnose {

Explanation explain(const Observations& seen, const DirectFacts& direct,
                    const Knowledge& knowledge);

// Takes this machine for the one that wrote the log. What the log prints outranks it: the driver
// may have been changed since.
void assume_host(const Host& host, const HostReport& report, Observations& seen);

// Puts what the options say in place of what the log says. `machine` is the log's, with the options
// applied.
void assume_options(const std::vector<Target>& gpus, bool names_driver, Target machine,
                    Observations& seen);

}  // namespace kernfit::diagnose
