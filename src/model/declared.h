#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/platform.h"
#include "model/version.h"

namespace kernfit::inline model {

// What a project says of a component that is yet to be installed or built.
struct Declared {
  std::string part;       // the declaration that it belongs to
  std::string id;         // stays the same through a fix
  std::string place;      // "Dockerfile:12"
  std::string origin;     // why it is this build, or which image compiles it
  std::string doubt;      // why it cannot be judged
  std::string condition;  // why the build may come to something else
  std::string remedy;     // what would end the doubt
  // "Python 3.10 to 3.13", where other Pythons get another build. Those have the same id.
  std::string pythons;
  std::optional<Platform> platform;  // that its wheel was chosen for

  // Its declaration does not count, but is another way to install the project.
  bool is_route = false;
  bool is_gap = false;  // it stands for something that was not read or not understood
  bool takes_newest_cudnn = false;

  bool is_image = false;
  std::string start_check;  // the image's NVIDIA_REQUIRE_CUDA
  bool has_compat_driver = false;

  bool is_list = false;    // of architectures
  bool is_native = false;  // built for the GPU that the build finds
  bool compiles_at_run_time = false;
  std::optional<ToolkitVersion> toolkit;                     // that compiles it
  std::vector<std::pair<Capability, std::string>> compiled;  // each with its place
};

}  // namespace kernfit::inline model
