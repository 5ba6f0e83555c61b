// The commands that mend an environment. The rules have chosen them; here they are collected.
#pragma once

#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::remedy {

struct EnvironmentPlan {
  std::vector<Finding> remedies;  // as in Plan
  std::vector<std::string> commands;
};

// For the faults of what is installed or built. `results` become what is expected afterwards.
EnvironmentPlan plan_commands(std::vector<Result>& results);

}  // namespace kernfit::remedy
