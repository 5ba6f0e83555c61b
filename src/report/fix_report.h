// What `fix` found, as text.
#pragma once

#include <string>

#include "model/fix_report.h"
#include "report/terminal.h"

namespace kernfit::report {

// What comes before the diff does not keep `git apply` from reading it.
std::string fix_as_text(const FixReport& report, const TextStyle& style);

}  // namespace kernfit::report
