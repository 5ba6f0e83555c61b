// What the installer would choose for a project or for some package names.
#pragma once

#include <string>
#include <vector>

#include "model/platform.h"
#include "model/version.h"

namespace kernfit::inline model {

struct ResolvedRelease {
  std::string name;
  std::string version;
  std::vector<std::string> required_by = {};  // other packages
  bool is_asked_for = false;                  // by the subject itself
  bool is_for_gpu = false;                    // and not merely one of NVIDIA's libraries
  bool is_from_catalogue = false;             // so its files were not read
};

struct Resolution {
  LibraryVersion python;
  Platform platform;
  std::vector<ResolvedRelease> packages;
  std::vector<std::string> left_out;  // the requirements that could not be resolved
};

}  // namespace kernfit::inline model
