// Commands for the installer that a package came from. All words are quoted for a shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/package.h"

namespace kernfit::rules {

// Whether it came from pip or uv.
bool is_from_wheel(const Package& package);
// Or from conda.
bool has_install_command(const Package& package);

// `beside` is any package of the environment.
std::string install_command(const Package& beside, const std::vector<std::string>& words);
std::string uninstall_command(const Package& beside, const std::vector<std::string>& names);
std::string reinstall_command(const Package& package);

// Puts these folders, joined by ":", before the rest of LD_LIBRARY_PATH.
std::string library_path_command(const std::string& folders);

// Builds it from source, with these NAME=value settings. Nothing unless it came from pip or uv.
std::optional<std::string> rebuild_command(const Package& package,
                                           const std::vector<std::string>& settings);

}  // namespace kernfit::rules
