// What a shell script does when it is given certain flags.
#pragma once

#include <span>

#include "subjects/project/budget.h"

namespace kernfit::subjects {

// The script with its loop over options replaced by the branches that these arguments take. So
// `while ...; do case $1 in --new) NEW=true ;; --old) OLD=true ;; esac; done` becomes `NEW=true`.
Traced with_flags(const Traced& script, std::span<const Traced> arguments, Budget& budget);

}  // namespace kernfit::subjects
