// The ways in which a candidate can be changed. Each gives a new one, and tries nothing.
#pragma once

#include <functional>

#include "remedy/releases/prover.h"

namespace kernfit::remedy {

// Calls `take` with each candidate that the tables propose for the fault, the least disruptive
// first, until it returns false.
void for_each_table_change(const Candidate& candidate, const Outcome& outcome,
                           const RealFault& fault, bool allows_other_index, Prover& prover,
                           const std::function<bool(Candidate)>& take);

// The candidate that follows one of a finding's own fixes. Nothing if kernfit cannot try its steps.
std::optional<Candidate> with_advice(Candidate candidate, const Plan& advice,
                                     const RealFault& fault, const Knowledge& knowledge);

// Uninstalls the faulty packages of an environment that were there for another, which has moved to
// a release that does without them. Nothing if there are none.
std::optional<Candidate> without_orphans(Candidate candidate, const Outcome& outcome,
                                         const Prover& prover);

Candidate with_release(Candidate candidate, const Outcome& outcome, const std::string& name,
                       const std::string& version);

// Nothing if the declaration does not state its Python in a way that can be edited.
std::optional<Candidate> with_python(Candidate candidate, const LibraryVersion& python,
                                     const Knowledge& knowledge);

// torch before 2.3 cannot use NumPy 2, and does not say so. Nothing if that is no concern.
std::optional<Candidate> with_old_numpy(Candidate candidate, const Outcome& outcome,
                                        Prover& prover);

// Writes a pin for each limit, and for each of the user's packages that has moved, so that an
// installer need not search for the set that was proven.
std::optional<Candidate> with_pins_written(Candidate candidate, const Outcome& outcome,
                                           Prover& prover);

}  // namespace kernfit::remedy
