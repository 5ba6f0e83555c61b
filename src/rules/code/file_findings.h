// All the findings about the GPU code of one component: its files, or the code that is stated.
#pragma once

#include <vector>

#include "rules/context.h"

namespace kernfit::rules {

struct FileFindings {
  std::vector<Finding> findings;
  // The files that count: not those that others make up for, nor the alternatives not taken.
  std::vector<const Binary*> counted;
  // The worst verdict of those that others make up for.
  Verdict set_aside = Verdict::kNoGpuCode;
};

FileFindings judge_files(const Context& context);

}  // namespace kernfit::rules
