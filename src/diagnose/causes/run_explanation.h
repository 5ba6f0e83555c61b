// The way into the rules for a watched command.
#pragma once

#include "diagnose/causes/assessment.h"
#include "model/explanation.h"

namespace kernfit::diagnose {

// Whether a program that is made for the GPU succeeded without ever using one.
bool has_left_gpu_idle(const RunRecord& run, const Knowledge& knowledge);

// Whether there may be something to say. Only then is it worth reading the machine and the files.
bool deserves_explanation(const RunRecord& run, const Observations& seen,
                          const Knowledge& knowledge);

// Adds to the log's facts what the watching showed.
void assume_run(const RunRecord& run, const Knowledge& knowledge, Observations& seen);

// Leaves out the parts that the processes were seen not to load. An import just before the end can
// escape notice, so the package in the traceback stays.
void keep_what_was_loaded(const RunRecord& run, const Observations& seen, Stack& stack);

// `direct.run` must be set.
RunExplanation explain_run(const Observations& seen, DirectFacts direct,
                           const Knowledge& knowledge);

}  // namespace kernfit::diagnose
