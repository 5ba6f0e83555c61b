// Relocatable device code (-rdc).
//
// A device link joins relocatable modules, its inputs, into one linked module of cubins. When none
// of those fits, the driver links the inputs again, compiling their PTX if it must. Which inputs
// belong to which link is settled only as the program starts, so it is inferred from the kernels.
#pragma once

#include <optional>

#include "model/stack.h"
#include "rules/code/image_fit.h"

namespace kernfit::rules {

// How linking the module's inputs again would fare; nothing if the file does not hold them.
std::optional<Choice> relink(const ModuleGroup& linked, const Binary& binary,
                             const Machine& machine);

// Whether a linked module stands for these relocatable ones, which then need no verdict.
bool is_covered_by_link(const ModuleGroup& relocatable, const Binary& binary);

// Whether it has kernels, and all of them are known by name.
bool names_its_kernels(const ModuleGroup& group);

bool has_role(const Binary& binary, ModuleRole role);

// The output of nvcc -dlink, whose inputs are in other files.
bool is_device_link_object(const Binary& binary);

}  // namespace kernfit::rules
