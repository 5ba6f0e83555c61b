// Does this machine's real driver agree?
#pragma once

#include <chrono>
#include <vector>

#include "engine/subjects.h"
#include "model/verification.h"

namespace kernfit::engine {

struct VerifyRequest {
  SubjectOptions subjects;
  std::chrono::seconds timeout{60};  // for loading the modules on each GPU
};

struct VerifyReport {
  std::vector<Verification> verifications;  // one for each GPU; none if no GPU is usable
  std::vector<Finding> host_findings;
};

VerifyReport verify(const VerifyRequest& request, const Context& context);

}  // namespace kernfit::engine
