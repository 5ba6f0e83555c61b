// The steps of a plan as commands.
#pragma once

#include <string>
#include <vector>

#include "model/plan.h"

namespace kernfit::remedy {

// None for a step that is a goal, an edit or advice.
std::vector<Command> commands_of(const Step& step);
std::vector<Command> commands_of(const Plan& plan);

// Quoted for a POSIX shell.
std::string shell_line(const Command& command);

}  // namespace kernfit::remedy
