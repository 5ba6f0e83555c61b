// Which of a file's modules decide its verdict, and how each fares. docs/concepts/verdicts.md has
// the reasons.
#pragma once

#include <optional>
#include <vector>

#include "model/stack.h"
#include "rules/code/image_fit.h"

namespace kernfit::rules {

struct JudgedModules {
  const ModuleGroup* group = nullptr;
  Choice choice;
  bool relinked = false;  // the choice is that of the inputs of its device link
};

// Empty if the file has no GPU code.
std::vector<JudgedModules> judge_deciding_modules(const Binary& binary, const Machine& machine);

// Whether the names of its kernels bear on its verdict.
bool depends_on_kernel_names(const Binary& binary);

// The number of GPU generations that its widest module can be loaded for.
std::size_t width(const Binary& binary);

// The toolkit whose runtime or machine code the file needs a driver for.
std::optional<ToolkitVersion> built_with(const Binary& binary, const Knowledge& knowledge);

}  // namespace kernfit::rules
