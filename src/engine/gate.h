// What a project promises, in kernfit.toml or in [tool.kernfit] of pyproject.toml.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/stack.h"
#include "model/target.h"

namespace kernfit::engine {

struct Gate {
  std::string path;
  std::vector<Target> targets;  // each with the oldest driver, if one is promised
  std::vector<Acceptance> accepted;
  std::vector<std::string> runtime_kernels;  // patterns for the names of files

  void apply_to(Stack& stack) const;
};

// Both throw UsageError, with the file and line. The second gives that of the first folder that has
// one.
Gate read_gate(const std::string& path, const Knowledge& knowledge);
std::optional<Gate> find_gate(const std::vector<std::string>& folders, const Knowledge& knowledge);

}  // namespace kernfit::engine
