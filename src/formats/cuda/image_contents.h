#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/version.h"

namespace kernfit::formats {

inline constexpr std::string_view kCompilerBanner = "Cuda compilation tools, release ";

// What opening a cubin or PTX image shows. Whatever a file gets merely by including one of CUDA's
// headers is left out: nothing that the program does depends on it.
struct ImageContents {
  std::vector<std::string> kernels;
  bool has_code = false;  // kernels, device variables, or functions for a device link
  std::optional<ToolkitVersion> toolkit;

  void add_kernel(std::string_view name);
  void add_variable(std::string_view name);
};

// The version in a tool's banner: "Cuda compilation tools, release 12.9, V12.9.86".
std::optional<ToolkitVersion> toolkit_in_banner(std::string_view text);

}  // namespace kernfit::formats
