// The modules that a project's Python sources import. They are never run.
#pragma once

#include <string>
#include <vector>

#include "subjects/project/sources.h"

namespace kernfit::subjects {

struct PythonImport {
  std::string module;  // its top level: "torch" for torch.nn
  std::string path;
  std::string place;                // of the first import
  std::string unconditional_place;  // of the first outside every block, if there is one
};

// Each module once, in the order of their first imports.
std::vector<PythonImport> find_imports(const Sources& sources,
                                       const std::vector<std::string>& paths);

}  // namespace kernfit::subjects
