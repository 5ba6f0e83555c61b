// Which GPUs does it support, and which does a new release lose or gain?
#pragma once

#include <string>
#include <vector>

#include "engine/subjects.h"

namespace kernfit::engine {

struct MatrixRequest {
  SubjectOptions subjects;
  TargetOptions targets;  // only the driver and the platform apply
};

struct MatrixReport {
  std::vector<MatrixRow> rows;
  std::vector<subjects::Subject> subjects;
  std::vector<Unreadable> unreadable;

  // No GPU is known to work, and at least one is not known to fail.
  bool is_unchecked() const;
};

MatrixReport matrix(const MatrixRequest& request, const Context& context);
std::vector<MatrixRow> judge_matrix(Subjects& subjects, const TargetOptions& options,
                                    const Context& context);

struct DiffRequest {
  SubjectOptions subjects;  // two paths: the old release and the new one
  TargetOptions targets;    // only the platform applies
};

std::vector<SupportChange> diff(const DiffRequest& request, const Context& context);

}  // namespace kernfit::engine
