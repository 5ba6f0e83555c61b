// Asks NVML and libcuda, through the probe in src/probe.
#pragma once

#include <chrono>

#include "model/host.h"
#include "os/embedded_program.h"
#include "os/environment.h"

namespace kernfit::targets {

os::EmbeddedProgram start_probe(std::vector<std::string> arguments,
                                const os::Environment& environment, int input = -1);

// Fills in host.nvml, host.cuda and host.compat_branches.
void ask_driver_libraries(const os::Environment& environment, std::chrono::milliseconds time_limit,
                          Host& host);

}  // namespace kernfit::targets
