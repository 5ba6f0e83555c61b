// Searches real releases for a change that cures every fault of one declaration.
#pragma once

#include "remedy/releases/prover.h"

namespace kernfit::remedy {

struct Cure {
  Candidate candidate;  // all of its pins are written, and its plan has its proof
  Outcome outcome;
};

// The least disruptive first. If that one needs another index, one from the user's own follows,
// where there is such. If there is none, the prover has the first obstacle.
std::vector<Cure> find_cures(Prover& prover);

// Whether any of it came from the tables rather than from its files.
bool rests_on_tables(const Resolution& resolution, const Plan& plan);

}  // namespace kernfit::remedy
