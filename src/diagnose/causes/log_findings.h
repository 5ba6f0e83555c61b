// Puts a ranked cause into words.
#pragma once

#include "diagnose/causes/ranking.h"

namespace kernfit::diagnose {

Finding word_finding(const Candidate& candidate, bool is_certain, const Failure& failure);

}  // namespace kernfit::diagnose
