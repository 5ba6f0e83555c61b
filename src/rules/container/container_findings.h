// Whether an image starts on a machine, and with which driver.
#pragma once

#include <vector>

#include "model/stack.h"
#include "rules/machine.h"

namespace kernfit::rules {

struct ContainerStart {
  std::vector<Finding> findings;
  std::optional<DriverVersion> compat_driver;  // that takes the place of the host's
};

ContainerStart start_container(const Container& container, const Machine& machine);

// NVIDIA supports a compat driver on all but its consumer boards.
bool takes_compat_driver(const std::optional<std::string>& brand);

// The same rules for an image that a project only names. `component` is that image.
Container container_of(const Component& component);

// Whether it starts on that driver whatever the GPU's brand.
bool starts_on_any_brand(const Container& container, const Machine& machine);

}  // namespace kernfit::rules
