// A Python or Julia project's own list of dependencies, and its lock file.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// From the folder's .python-version, unless the declaration has its Python already.
void read_python_version(Reading& reading, const std::string& folder);

// From the folder's pyproject.toml, or else its setup.py. Only uv heeds [tool.uv].
std::vector<Pin> read_dependencies(Reading& reading, const std::string& folder,
                                   const std::vector<std::string>& extras, Installer installer);

// What `uv sync` or `poetry install` installs, by the folder's lock file if it has one.
// `extras` may have been written in a file, where a fix can choose another.
void read_synced_project(Reading& reading, const std::string& folder,
                         const std::vector<Traced>& extras, Installer installer);

// A uv workspace is locked as one. If the pyproject.toml that was read from the folder is a member
// of one, the pins of the workspace's root constrain its own.
void join_workspace(Reading& reading, const std::string& folder);

// The version of CUDA.jl in a Manifest.toml of either format, or its bounds in a Project.toml.
void read_julia_file(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
