// The way to install a project that its README gives.
//
// readme_text splits the page, readme_steps finds the commands of its section on installing,
// readme_route chooses among them, and this file follows those as a user in a fresh clone would.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// Whether it is the README in a project's root.
bool is_root_readme(const std::string& path);

// Follows the install commands of that one way in order, as a script. It installs nothing if
// neither the README nor the page that it links to gives a clear way.
void read_readme(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
