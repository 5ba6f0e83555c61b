// The GPUs that a log names, as programs print them and as people type them.
#pragma once

#include "diagnose/logs/log_text.h"
#include "knowledge/knowledge.h"

namespace kernfit::diagnose {

// Those that programs printed, or else those that were typed. `observations.gpus` may already hold
// capabilities that were stated outright, which then get their names.
void read_gpu_mentions(const LogText& log, const Knowledge& knowledge, Observations& observations);

// Whether the words before a name or version say that it is needed, or works, rather than that it
// is there.
bool is_hypothetical(const LogText& log, Span span);

}  // namespace kernfit::diagnose
