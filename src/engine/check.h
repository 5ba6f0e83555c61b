// Will it run on this GPU and driver?
#pragma once

#include <variant>
#include <vector>

#include "engine/subjects.h"

namespace kernfit::engine {

struct CheckRequest {
  SubjectOptions subjects;
  TargetOptions targets;
  // The program is about to start, so the lack of a GPU is a verdict and no reason for a matrix.
  bool is_preflight = false;
};

// The answer where no GPU was named or found: those on which it would run.
struct UntargetedReport {
  std::vector<MatrixRow> rows;
  std::vector<Finding> host_findings;  // why this machine has none to offer
};

struct CheckAnswer {
  std::variant<CheckReport, UntargetedReport> report;
  bool has_gpu = true;
  std::vector<subjects::Subject> subjects;
  std::vector<Unreadable> unreadable;
};

CheckAnswer check(const CheckRequest& request, const Context& context);

}  // namespace kernfit::engine
