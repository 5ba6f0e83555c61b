#pragma once

#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::inline model {

// What `fix` found.
struct FixReport {
  // One for each fault. Its verdict is `runs` if its first fix is in the diff or the commands.
  std::vector<Finding> remedies;
  std::string diff;
  std::vector<Command> commands;
  std::vector<Result> results;  // after the fix
  bool is_written = false;
  bool is_writable = true;  // false for a project in an archive
};

}  // namespace kernfit::inline model
