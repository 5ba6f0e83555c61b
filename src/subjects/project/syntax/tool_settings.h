// The indexes and other settings that a project gives its installer. Each function completes the
// open run, and tells the pins that were read for it.
#pragma once

#include "subjects/project/declaration.h"
#include "subjects/project/syntax/toml_file.h"

namespace kernfit::subjects {

// From the folder's uv.toml, or else its [tool.uv]. What the run has already comes first, since
// options and variables outrank files. Only `uv pip` heeds the table [pip].
void read_uv_settings(const Reading& reading, const std::string& folder, bool is_uv_pip,
                      std::vector<Pin>& pins);

void read_poetry_sources(const Reading& reading, const TomlFile& toml, std::vector<Pin>& pins);
void read_pdm_sources(const Reading& reading, const TomlFile& toml, std::vector<Pin>& pins);

// For pins that have no index of their own.
void tell_pins(const InstallerRun& settings, std::vector<Pin>& pins);

}  // namespace kernfit::subjects
