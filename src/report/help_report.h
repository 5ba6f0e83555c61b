// The text of `kernfit help`.
#pragma once

#include <string>
#include <vector>

#include "model/cause_help.h"

namespace kernfit::report {

// Shell completions take the first word of each line that is indented by two spaces.
std::string cause_list_as_text(const std::vector<CauseHelp>& causes);
std::string cause_help_as_text(const CauseHelp& help);

}  // namespace kernfit::report
