// Weighs the causes that a log's messages allow.
//
// The first real error is the *lead*, and its row lists what it can mean, likeliest first. Other
// messages and the facts then speak for or against each of those. A cause that the lead cannot mean
// gets in only through a message that can mean nothing else.
#pragma once

#include <vector>

#include "diagnose/causes/assessment.h"

namespace kernfit::diagnose {

struct Candidate {
  const Diagnosis* diagnosis = nullptr;
  std::vector<const Occurrence*> occurrences;  // the one that gave the diagnosis first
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
