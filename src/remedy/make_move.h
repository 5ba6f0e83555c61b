// Carries out a move in memory, together with the edits of architecture lists that it calls for.
#pragma once

#include "remedy/moves.h"

namespace kernfit::remedy {

// A copy of the project with its files and options, but without its declarations.
subjects::Project without_declarations(const subjects::Project& project);

// The edited project, if the tables say that the fault is gone and that no other is new or worse.
// `before` are the faults of `project`. The move gains its further steps and risks, or a refusal.
std::optional<subjects::Project> make_move(Move& move, const subjects::Project& project,
                                           const Fault& fault, const Faults& before,
                                           const std::vector<Target>& targets,
                                           const Knowledge& knowledge);

}  // namespace kernfit::remedy
