// The commands that mend an environment. The rules have chosen them; here they are collected.
#pragma once

#include <vector>

#include "model/finding.h"

namespace kernfit::remedy {

struct EnvironmentPlan {
  std::vector<Finding> remedies;  // as in FixReport
  std::vector<Command> commands;
  Plan whole;  // the steps of those commands
};

// Empty if it has none.
std::string python_of(const std::string& environment);

// Its commands, which work without activating the environment.
std::vector<Command> commands_for(Plan plan, const std::string& environment);

// For the faults of what is installed or built. `results` become what is expected afterwards.
EnvironmentPlan plan_commands(std::vector<Result>& results);

}  // namespace kernfit::remedy
