// An explanation for people: for the terminal, and as Markdown to paste into an issue.
#pragma once

#include <string>

#include "model/explanation.h"
#include "report/redact.h"
#include "report/terminal.h"

namespace kernfit::report {

// `no_log` says why the input is not a log, if it is none.
std::string explanation_as_text(const Explanation& explanation, const Observations& seen,
                                const std::string& no_log, const TextStyle& style);
std::string explanation_as_markdown(const Explanation& explanation, const Observations& seen,
                                    const std::string& no_log, const PrivateNames& names);

}  // namespace kernfit::report
