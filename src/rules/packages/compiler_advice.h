// Chooses how a framework gets a run-time compiler that suits it, the GPU and the driver.
#pragma once

#include <string>

#include "rules/context.h"

namespace kernfit::rules {

struct CompilerCase {
  const CompilerChoice& choice;
  const CompilerRow& row;
  const Context& context;

  // "ptxas 12.1".
  std::string name() const { return row.tool + " " + choice.release->str(); }
};

// Installs one unless the environment has it, and makes it come first unless it would anyway.
Plan advise_compiler(const CompilerCase& c);

}  // namespace kernfit::rules
