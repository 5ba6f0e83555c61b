// Asks the resolver what a project's declarations would install, and for which Python.
#pragma once

#include "subjects/project/project.h"
#include "subjects/resolver/resolver.h"

namespace kernfit::subjects {

// Sets Declaration::installed of those that can decide the verdict.
void install_declarations(Project& project, Resolver& resolver, const Knowledge& knowledge);

}  // namespace kernfit::subjects
