// The language of NVIDIA_REQUIRE_*: a space is "or", and a comma is "and" and binds tighter.
#pragma once

#include <string>
#include <string_view>

#include "rules/machine.h"

namespace kernfit::rules {

struct RequirementOutcome {
  Answer is_met = Answer::kYes;
  std::string invalid_term;  // that was reached, and so stops the container
};

RequirementOutcome evaluate_requirement(std::string_view expression, const Machine& machine);

}  // namespace kernfit::rules
