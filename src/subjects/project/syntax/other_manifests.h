// Pipfile, pixi's manifest and setup.cfg. Each adds what is selected to the open run, and gives the
// pins among it.
#pragma once

#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

std::vector<Pin> read_pipfile(Reading& reading, const SourceFile& file, const Selection& selection);

// From a pixi.toml, or [tool.pixi]. Its conda packages are a step of their own, which comes first.
std::vector<Pin> read_pixi_manifest(Reading& reading, const SourceFile& file,
                                    const Selection& selection);

std::vector<Pin> read_setup_cfg(Reading& reading, const SourceFile& file,
                                const Selection& selection);

}  // namespace kernfit::subjects
