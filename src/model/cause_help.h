#pragma once

#include <string>
#include <vector>

#include "model/finding.h"

namespace kernfit::inline model {

// What `kernfit help` says about a cause. data/causes.toml explains the fields.
struct CauseHelp {
  Cause cause = Cause::kNotChecked;
  std::string summary;
  std::string means;
  std::vector<std::string> symptoms;
  std::vector<std::string> remedies;
  std::vector<std::string> avoid;
};

}  // namespace kernfit::inline model
