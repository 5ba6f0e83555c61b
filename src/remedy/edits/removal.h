// Takes requirements out of a file in its own syntax: a line, an item or a word, and nothing else.
#pragma once

#include <vector>

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

// If a pin is the only item of its command or list, only its version is removed.
void remove_pins(std::vector<WrittenPin> pins, const subjects::Project& project, Edits& edits);

}  // namespace kernfit::remedy
