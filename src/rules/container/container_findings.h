// Whether an image starts on a machine, and with which driver.
#pragma once

#include <vector>

#include "model/stack.h"
#include "rules/machine.h"

namespace kernfit::rules {

struct ContainerStart {
  std::vector<Finding> findings;
  std::optional<DriverVersion> compat_driver;  // that takes the place of the host's
  // It starts, and has a compat driver that this GPU accepts but whose version is not known.
  bool may_use_compat_driver = false;
};

// Also for an image that a project only names.
ContainerStart start_container(const Container& container, const Machine& machine);

// Whether it starts on that driver whatever the GPU's brand.
bool starts_on_any_brand(const Container& container, const Machine& machine);

}  // namespace kernfit::rules
