// What the facts say for and against each cause, whatever the message.
#pragma once

#include <cstdint>
#include <map>

#include "diagnose/causes/failure.h"
#include "model/host.h"
#include "model/run.h"
#include "model/stack.h"

namespace kernfit::diagnose {

enum class Support : std::uint8_t { kRefuted, kUnlikely, kOpen, kLikely, kConfirmed };

struct Assessment {
  Support support = Support::kOpen;
  std::optional<Finding> finding;  // of the rules of `check`
  std::vector<Evidence> remarks;
  bool is_first_hand = false;  // from a subject or this machine, rather than from the log
};

using Assessments = std::map<Cause, Assessment>;

// What kernfit read or watched itself, besides the log. Each may be null.
struct DirectFacts {
  const Stack* stack = nullptr;
  const HostReport* host = nullptr;
  const RunRecord* run = nullptr;
};

Assessments assess_causes(const Failure& failure, const DirectFacts& direct);

}  // namespace kernfit::diagnose
