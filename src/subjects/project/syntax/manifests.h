// A Python or Julia project's own list of dependencies, and its lock file.
#pragma once

#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

// From the folder's .python-version, unless the declaration has its Python already.
void read_python_version(Reading& reading, const std::string& folder);

// These three add to the open run, and give the pins among that.
// From the folder's setup.cfg and setup.py.
std::vector<Pin> read_setup_files(Reading& reading, const std::string& folder,
                                  const Selection& selection);
// From the folder's pyproject.toml, or else those files.
std::vector<Pin> read_dependencies(Reading& reading, const std::string& folder,
                                   const Selection& selection);
std::vector<Pin> read_pylock(const Reading& reading, const SourceFile& file, Selection selection);

// Ends the open run, and adds its pins to the declaration.
void finish_install(Reading& reading, std::vector<Pin> pins, Installer installer = Installer::kPip);

// What `uv sync`, `poetry install` and their like install, by the folder's lock file if it has one.
void read_synced_project(Reading& reading, const std::string& folder, const Selection& selection);

// A manifest or a lock file that no command names, as its own tool would install it by default.
bool is_python_manifest(const std::string& path);
void read_python_manifest(Reading& reading, const SourceFile& file);

// The version of CUDA.jl in a Manifest.toml of either format, or its bounds in a Project.toml.
void read_julia_file(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
