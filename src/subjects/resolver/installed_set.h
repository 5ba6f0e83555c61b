// Reads the wheels of a resolution, and judges them as the environment that they would make.
#pragma once

#include "subjects/project/installed.h"
#include "subjects/project/project.h"
#include "subjects/resolver/replay.h"

namespace kernfit::subjects {

// Throws IndexError.
InstalledSet read_installed_set(const Replay& replay, const Declaration& declaration,
                                const Project& project, Resolver& resolver,
                                const Knowledge& knowledge);

}  // namespace kernfit::subjects
