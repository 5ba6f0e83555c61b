// What an image asks of the machine, besides what its files do.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/location.h"
#include "model/version.h"

namespace kernfit::inline model {

// A libcuda inside an image.
struct ImageDriver {
  std::string path;
  std::string found_by;
  std::optional<DriverVersion> version;
  std::vector<int> branches;  // that a compat driver says it can run over
  bool is_compat = false;
  bool is_stub = false;
};

struct Container {
  Location where;                                   // the image's name, or the line that names it
  std::map<std::string, std::string> requirements;  // the NVIDIA_REQUIRE_* variables
  std::optional<ImageDriver> own_driver;            // found ahead of the host's
  std::optional<ImageDriver> compat_driver;         // that the container toolkit may activate
};

}  // namespace kernfit::inline model
