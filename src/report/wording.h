// Phrases that several kinds of report share. Only help_hint() is ready for a terminal.
#pragma once

#include <string>
#include <vector>

#include "model/finding.h"
#include "report/terminal.h"

namespace kernfit::report {

// "FAILS", "NO GPU CODE".
std::string verdict_word(Verdict verdict);
// "A100 (sm_80), driver 535".
std::string describe_target(const Result& result);
// "torch 2.4.1", or a file's name.
std::string part_name(const Part& part);
// "a, b and 7 more".
std::string some_missing_kernels(const Finding& finding);

// A last line that leads to `kernfit help` for the first fault. Empty if there is none, or if the
// style has no hints.
std::string help_hint(const std::vector<Finding>& findings, const TextStyle& style);

}  // namespace kernfit::report
