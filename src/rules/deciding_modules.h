// Which of a file's modules decide its verdict, and how each fares. docs/rules.md has the reasons.
#pragma once

#include <optional>
#include <vector>

#include "model/stack.h"
#include "rules/image_fit.h"

namespace kernfit {

struct JudgedModules {
  const ModuleGroup* group = nullptr;
  Choice choice;
  bool relinked = false;  // the choice is that of the inputs of its device link
};

// Empty if the file has no GPU code.
std::vector<JudgedModules> judge_deciding_modules(const Binary& binary, const Machine& machine);

// Whether the names of its kernels bear on its verdict.
bool depends_on_kernel_names(const Binary& binary);

// A package such as vLLM chooses among whole files too. One that is narrower than another of the
// same package serves some GPUs only, and is not missed on the rest.
bool is_optional_backend(const Binary& binary, const Stack& stack, std::size_t subject,
                         const Knowledge& knowledge);

// The toolkit whose runtime or machine code the file needs a driver for.
std::optional<ToolkitVersion> built_with(const Binary& binary, const Knowledge& knowledge);

}  // namespace kernfit
