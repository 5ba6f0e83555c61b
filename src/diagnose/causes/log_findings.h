// Puts a ranked cause into words.
#pragma once

#include "diagnose/causes/ranking.h"

namespace kernfit {

Finding word_finding(const Candidate& candidate, bool is_certain, const Incident& incident);

}  // namespace kernfit
