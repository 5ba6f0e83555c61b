// What the rules conclude from a log.
#pragma once

#include <string>
#include <vector>

#include "model/finding.h"
#include "model/observations.h"
#include "model/run.h"

namespace kernfit::inline model {

struct MissingFact {
  std::string name;
  std::string question;  // "which GPU it is"
  std::string command;   // that prints it
};

struct Explanation {
  Target target;
  bool certain = false;
  std::vector<Finding> findings;  // likeliest first; none if the log shows no GPU error
  std::vector<MissingFact> missing;
  std::vector<LogLine> harmless;  // alarming lines that mean nothing
};

struct RunExplanation {
  Explanation explanation;
  std::optional<GpuMemory> memory;  // of the GPU in question
  std::string memory_remark;        // where no finding is about it
};

}  // namespace kernfit::inline model
