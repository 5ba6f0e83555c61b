// Ranks the causes that a log's messages allow. ranking.cc explains how.
#pragma once

#include <vector>

#include "diagnose/causes/assessment.h"

namespace kernfit::diagnose {

struct Candidate {
  const Diagnosis* diagnosis = nullptr;
  std::vector<const Occurrence*> occurrences;  // the first is the one that gave the diagnosis
  double score = 0;
  Assessment assessment;
};

struct Ranking {
  std::vector<Candidate> candidates;  // one for each cause, likeliest first
  bool is_certain = false;
};

// Null if the log holds no message about a fault.
const Occurrence* find_lead(const Observations& seen, const Knowledge& knowledge);

Ranking rank(const Failure& failure, const Assessments& assessments);

}  // namespace kernfit::diagnose
