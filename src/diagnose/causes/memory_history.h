// What a GPU's memory over time says of a failure.
#pragma once

#include "diagnose/causes/assessment.h"
#include "model/run.h"

namespace kernfit::diagnose {

// The fullest of the GPUs that the command used, or could use. Null if none was sampled.
const GpuMemory* gpu_in_question(const RunRecord& run);

// Assesses the cause out-of-memory. The first remark gives the figures.
Assessment assess_memory(const GpuMemory& gpu, const RunRecord& run, const Observations& seen);

// Gives the log the figures that it lacks.
void assume_memory(const GpuMemory& gpu, Observations& seen);

bool others_hold_little(const GpuMemory& gpu);

// "process 4242 (python serve.py)" for the one that held most, if others held much; or empty.
std::string main_other_holder(const GpuMemory& gpu);

}  // namespace kernfit::diagnose
