// Plans as text for people.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.h"

namespace kernfit::remedy {

struct PlanText {
  std::string text;  // sentences, and commands on lines of their own
  // Where the lines of code begin, if a sentence introduces them.
  std::optional<std::size_t> code_at;
};

PlanText describe_plan(const Plan& plan);
// The text of each.
std::vector<std::string> describe_plans(const std::vector<Plan>& plans);

}  // namespace kernfit::remedy
