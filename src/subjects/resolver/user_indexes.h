// The indexes that the user's own pip or uv is set up with, by variables and by settings files. A
// project's own settings are not among them.
#pragma once

#include <string>
#include <vector>

#include "model/package.h"
#include "os/environment.h"

namespace kernfit::subjects {

// Its addresses may hold logins.
struct Indexes {
  std::string main;  // empty for the installer's default
  std::vector<std::string> extra;
  std::vector<std::string> find_links;
  std::string certificates;  // a PEM file
};

// Those of `installer`. If it has none, the other one's are taken, since a machine that needs a
// mirror needs it for both. Throws ReadError for a settings file that cannot be read.
Indexes user_indexes(Installer installer, const os::Environment& variables);

}  // namespace kernfit::subjects
