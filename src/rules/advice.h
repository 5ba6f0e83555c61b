// Chooses the plans that several families of rules share: another driver, toolkit or build.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

// The toolkits that can build for this architecture.
ToolkitSpan toolkits_for(const Architecture& architecture);
// Of those, the ones whose machine code the machine's driver runs, unless there are none.
ToolkitSpan toolkits_for(const Machine& machine);
bool can_build_for(const Architecture& architecture, ToolkitVersion toolkit);

// How to get a driver that implements `cuda`; `version` is the oldest such driver, if known.
// Nothing where the GPU's support ends before that.
std::optional<Plan> advise_newer_driver(const Machine& machine, ToolkitVersion cuda,
                                        const std::optional<DriverVersion>& version);

// Whether its user gets it ready-built, and so is told to install another build and not to compile.
bool comes_ready_built(const CodeContext& code);

// The ways to get a build that has machine code for the GPU.
std::vector<Plan> advise_build_for_gpu(const CodeContext& code);

// How to get a build that the driver can run, or nothing if no toolkit suits both it and the GPU.
std::optional<Plan> advise_older_build(const CodeContext& code);

}  // namespace kernfit::rules
