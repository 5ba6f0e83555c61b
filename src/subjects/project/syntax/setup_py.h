// What the strings in a setup.py or a launcher say. It is never run.
#pragma once

#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

// Adds install_requires and the chosen extras to the open run, and gives the pins among them.
std::vector<Pin> read_setup_requirements(Reading& reading, const SourceFile& file,
                                         const Selection& selection);

void read_setup_flags(Reading& reading, const SourceFile& file);

// The "pip install ..." strings of a script that sets up its own environment.
void read_launcher(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
