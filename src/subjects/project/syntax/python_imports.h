// The modules that a project's Python sources import. They are never run.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "model/location.h"

namespace kernfit::subjects {

struct PythonImport {
  std::string module;  // its top level: "torch" for torch.nn
  std::string path;
  Location place;                // of the first import
  Location unconditional_place;  // of the first outside every block, if there is one
};

class ImportList {
 public:
  // The text of a script or a notebook.
  void add(std::string_view text, const std::string& path, const std::string& shown);
  // Each module once, in the order of their first imports.
  const std::vector<PythonImport>& all() const { return imports_; }

 private:
  std::vector<PythonImport> imports_;
  std::map<std::string, std::size_t> indices_;  // by module
};

}  // namespace kernfit::subjects
