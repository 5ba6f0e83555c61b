// The architectures that Makefiles and CMake files ask for. Each is evaluated as far as its own
// text allows.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

void read_makefile(Reading& reading, const SourceFile& file);
void read_cmake_file(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
