// Reads a target from what the user typed.
#pragma once

#include <optional>
#include <string_view>

#include "base/errors.h"
#include "knowledge/knowledge.h"
#include "model/target.h"
#include "os/environment.h"

namespace kernfit::targets {

// The name is known, and is that of a virtual GPU for desktops.
class LacksCuda : public UsageError {
 public:
  using UsageError::UsageError;
};

// A name, "sm_86", "8.6", a PCI id, a line of lspci, a vGPU profile or a cloud instance type.
Target read_gpu_option(std::string_view typed, const Knowledge& knowledge);

// The same, but nothing for an unknown name, which spares the search for the nearest ones.
std::optional<Target> find_named_gpu(std::string_view typed, const Knowledge& knowledge);

std::optional<Target> find_instance_type(std::string_view typed, const Knowledge& knowledge);

// "535.104.05", "535" or "cuda12.2". Replaces the target's driver.
void apply_driver_option(std::string_view typed, const Knowledge& knowledge, Target& target);

// "11.1" or "11.1.105".
ToolkitVersion read_toolkit_option(std::string_view typed, const Knowledge& knowledge);

// "linux/arm64", or one half of it. The system is then Linux, and the processor the target's own or
// else amd64.
Platform read_platform_for(const std::optional<Platform>& of_target, std::string_view typed);
Platform read_platform_option(std::string_view typed);

JitSwitches read_jit_switches(const os::Environment& environment);

}  // namespace kernfit::targets
