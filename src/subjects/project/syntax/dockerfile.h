// Follows a Dockerfile's instructions in order, through the stages that its target is made of.
#pragma once

#include "subjects/project/declaration.h"
#include "subjects/project/syntax/yaml_files.h"

namespace kernfit::subjects {

// `service` gives the context, target and arguments; it is empty where no Compose file builds this.
// Throws SyntaxError.
void read_dockerfile(Reading& reading, const SourceFile& file, const ComposeService& service);

}  // namespace kernfit::subjects
