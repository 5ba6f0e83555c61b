#pragma once

#include "knowledge/knowledge.h"

namespace kernfit::inline knowledge {

// A build of the catalogue as the rules see it, with the libraries and compiler of its own CUDA
// release. `place` is where it is asked for.
Component component_of(const Build& build, const Location& place, const Knowledge& knowledge);

// These images as that toolkit writes them: it decides the version of their PTX.
StatedCode code_built_with(std::optional<ToolkitVersion> cuda, const std::vector<CodeImage>& images,
                           const Knowledge& knowledge);

}  // namespace kernfit::inline knowledge
