// What the strings in a setup.py or a launcher say. It is never run.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// The literal items of install_requires.
std::vector<Pin> read_setup_requirements(Reading& reading, const SourceFile& file);

void read_setup_flags(Reading& reading, const SourceFile& file);

// The "pip install ..." strings of a script that sets up its own environment.
void read_launcher(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
