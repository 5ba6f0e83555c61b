#pragma once

#include <string_view>

#include "model/plan.h"

namespace kernfit::inline knowledge {

// Reads a fix as tables and overlays write it: a sentence, and after a colon, lines of code. Empty
// text gives an empty plan.
Plan read_written_fix(std::string_view text);

}  // namespace kernfit::inline knowledge
