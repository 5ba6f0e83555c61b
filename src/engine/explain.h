// It crashed: why?
#pragma once

#include <string>

#include "engine/subjects.h"
#include "model/explanation.h"
#include "model/observations.h"

namespace kernfit::engine {

struct ExplainRequest {
  std::string log = "-";         // a path, or "-" for standard input
  SubjectOptions subjects = {};  // what failed, if the user names it
  TargetOptions targets = {};
};

struct ExplainReport {
  Explanation explanation;
  Observations seen;
  std::string no_log;  // why the input is not a log, if it is none
};

ExplainReport explain(const ExplainRequest& request, const Context& context);

}  // namespace kernfit::engine
