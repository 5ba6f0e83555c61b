// How the GPUs and drivers of two releases differ.
#pragma once

#include "model/finding.h"

namespace kernfit::rules {

// Of the architectures that both matrices have, those whose support is not the same.
std::vector<SupportChange> compare_support(const std::vector<MatrixRow>& before,
                                           const std::vector<MatrixRow>& after);

}  // namespace kernfit::rules
