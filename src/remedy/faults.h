// What stands between a project and its targets, in the terms that the search for a fix needs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/finding.h"
#include "subjects/project/project.h"

namespace kernfit::remedy {

// The worst finding of one declared thing.
struct Fault : Finding {
  enum class Kind : std::uint8_t { kPackage, kImage, kList, kUnreadable };

  Kind kind = Kind::kPackage;
  bool needs_only_cudnn_pin = false;  // nothing else is wrong with its build

  // Two declarations may each have a torch.
  std::string key() const { return part + "\n" + declaration; }
  bool wants_remedy() const { return verdict < Verdict::kJit && cause != Cause::kNotChecked; }
};

using Faults = std::map<std::string, Fault>;  // by key

// The faults of the declarations that count, slow starts included.
Faults find_faults(const subjects::Project& project, const std::vector<Target>& targets,
                   const Knowledge& knowledge);

}  // namespace kernfit::remedy
