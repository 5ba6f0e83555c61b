// The steps of a plan as commands.
#pragma once

#include <string>
#include <vector>

#include "model/plan.h"

namespace kernfit::remedy {

// None for a step that is a goal, an edit or advice. `within` gives the shell and the interpreter.
std::vector<Command> commands_of(const Step& step, const Plan& within = {});
std::vector<Command> commands_of(const Plan& plan);

// Quoted for its shell. On Windows that is cmd, in a form that PowerShell takes too where one
// exists.
std::string shell_line(const Command& command);

}  // namespace kernfit::remedy
