// What `run` and `verify` tell people.
#pragma once

#include <string>
#include <vector>

#include "model/explanation.h"
#include "model/verification.h"
#include "report/terminal.h"

namespace kernfit::report {

// `has_blocks` says that the terminal takes UTF-8.
std::string run_as_text(const RunRecord& run, const RunExplanation& whole, const Observations& seen,
                        const TextStyle& style, bool has_blocks);

std::string verification_as_text(const std::vector<Verification>& verifications,
                                 const TextStyle& style);

// "sm_80, compute_80".
std::vector<std::string> arch_names(const ModuleGroup& group);

}  // namespace kernfit::report
