#pragma once

#include <string>
#include <vector>

#include "knowledge/overlay_file.h"

namespace kernfit::cli {

// The TOML files in the folder of `--data`, by name. Throws ReadError, which names the path.
std::vector<OverlayFile> read_overlay_folder(const std::string& folder);

}  // namespace kernfit::cli
