#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::inline model {

// What `fix` found.
struct FixReport {
  // One for each fault. Its verdict is `runs` if its first fix is in the diff or the commands.
  std::vector<Finding> remedies;
  // What the diff and the commands carry out, or else the best advice. Nothing if all is well.
  std::optional<Plan> plan;
  std::vector<Plan> alternatives;
  std::string diff;
  std::vector<Command> commands;
  std::vector<Result> results;  // after the fix
  bool is_written = false;
  bool is_writable = true;  // false for a project in an archive
};

}  // namespace kernfit::inline model
