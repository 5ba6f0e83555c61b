// How much of a subject a verdict is about.
#pragma once

#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::report {

// ": 1 of 14 GPU files fails", or nothing if there is only one.
std::string extent_of(const Result& result);

// The parts that have this verdict, taken together with what they bring.
std::vector<std::string> parts_judged(Verdict verdict, const Result& result);

// What the verdict leaves out and a reader should know of: "/opt/tool (fails)".
std::vector<std::string> uncounted_parts(const Result& result);

}  // namespace kernfit::report
