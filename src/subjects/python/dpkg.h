#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/tree.h"
#include "model/package.h"

namespace kernfit::subjects {

// The Debian package of each of these real paths that has one. It reads every package's list of
// files, so ask once.
std::map<std::string, Package> find_debian_owners(const io::Tree& tree,
                                                  const std::vector<std::string>& paths);

}  // namespace kernfit::subjects
