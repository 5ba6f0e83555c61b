// Asks the resolver what a project's declarations would install.
#pragma once

#include "subjects/project/project.h"
#include "subjects/resolver/resolver.h"

namespace kernfit::subjects {

// Reads it again from its sources as they are now, which a fix may have edited, and fills in
// Declaration::installed for those that count and for the other routes.
Project resolve_project(const Project& project, Resolver& resolver, const Knowledge& knowledge);

}  // namespace kernfit::subjects
