// Typed access to gpu_users.toml, whose header explains its fields.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/version.h"

namespace kernfit::inline knowledge {

class Tables;

struct GpuUser {
  std::string name;
  std::vector<std::string> packages;
  std::vector<std::string> stems;
  std::optional<LibraryVersion> from;
  std::string use;
  bool optional = false;
  bool counts_if_chosen = false;
  bool in_python = false;
  std::optional<ToolkitVersion> driver_cuda;
  std::optional<Capability> min_capability;
  bool nvenc = false;
  std::vector<Capability> lacking;
};

std::vector<GpuUser> read_gpu_users(const Tables& tables);

}  // namespace kernfit::inline knowledge
