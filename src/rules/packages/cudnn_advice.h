// cuDNN drops old GPUs within a major, and frameworks ask only for that major. So an installer
// takes a cuDNN that does not work there, unless it is told a bound.
#pragma once

#include <optional>
#include <string>

#include "rules/context.h"

namespace kernfit::rules {

// Such as ">=9,<9.11". Nothing if no release of this major has dropped the GPU, or if all have.
std::optional<std::string> cudnn_range(const Machine& machine, int major);

// Adds that bound to a step that brings the cuDNN which this release of the framework loads.
void bound_cudnn(Install& step, const Context& context, const std::string& version,
                 ToolkitVersion cuda);

// For the package of a cuDNN that has dropped the GPU. Nothing if another package rules that out.
std::optional<Plan> advise_older_cudnn(const CodeContext& code);

}  // namespace kernfit::rules
