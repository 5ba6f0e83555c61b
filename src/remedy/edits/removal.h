// Takes requirements out of a file in its own syntax: a line, an item or a word, and nothing else.
#pragma once

#include <vector>

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

// One that is all that its command or list holds loses only its version.
void remove_pins(std::vector<WrittenPin> pins, const subjects::Project& project, Edits& edits);

}  // namespace kernfit::remedy
