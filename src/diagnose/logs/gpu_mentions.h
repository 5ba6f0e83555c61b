// The GPUs that a log names, as programs print them and as people type them.
#pragma once

#include "diagnose/logs/log_text.h"
#include "knowledge/knowledge.h"

namespace kernfit::diagnose {

// Adds the GPUs that programs printed or, if there are none, those that a person typed.
// Capabilities that are already in `observations.gpus` are given their names.
void read_gpu_mentions(const LogText& log, const Knowledge& knowledge, Observations& observations);

// Whether the words before a name or version say that it is required or supported, rather than that
// it is present.
bool is_hypothetical(const LogText& log, Span span);

}  // namespace kernfit::diagnose
