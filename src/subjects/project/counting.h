// Which declarations decide a project's verdict.
//
// A repository often has several ways to install it: a Dockerfile, a lock file, a requirements.txt.
// The one that the README gives, or else the likeliest, is the *main* one, and it counts, with the
// build files beside it. The others are *routes*: the user may take one instead, so a route that
// fails keeps the verdict from `runs`. Examples, tests, docs, vendored code and files for other
// platforms are only listed. Where the root declares nothing about the GPU, each sub-project has a
// main declaration of its own.
#pragma once

#include "subjects/project/project.h"

namespace kernfit::subjects {

// The folder of the project or sub-project that the file belongs to.
std::string home_of(const std::string& path);

// Whether the file is in the root, or in a folder that only groups such files, like docker/.
bool is_at_top(const std::string& path);

// Whether its name or its folder says that it is no way to install the project for this platform.
bool is_set_aside(const std::string& path, const Platform& platform);

// Whether its name says that it is for developers, as requirements-dev.txt does.
bool is_for_developers(const std::string& path);

// May be called again when more is known of what the declarations install.
void choose_what_counts(Project& project, const Knowledge& knowledge);

}  // namespace kernfit::subjects
