// Fills a diagnosis's texts with what a log says, and turns its fixes into plans.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "diagnose/causes/ranking.h"

namespace kernfit::diagnose {

class Wording {
 public:
  Wording(const Candidate& candidate, const Failure& failure);

  // Nothing if a value is lacking for which the tables have no general wording.
  std::optional<std::string> fill(std::string_view text) const;
  // The best first.
  std::vector<Plan> fixes() const;

 private:
  // Nothing if the placeholder does not stand for a step.
  std::optional<std::vector<Plan>> plans_of_step(const std::string& name) const;
  std::vector<Plan> plans_from(std::string_view text) const;

  const Candidate& candidate_;
  const Failure& failure_;
  std::map<std::string, std::string> values_;
};

}  // namespace kernfit::diagnose
