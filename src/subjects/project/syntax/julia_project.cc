#include "subjects/project/syntax/julia_project.h"

#include "subjects/project/syntax/toml_file.h"

namespace kernfit::subjects {

void read_julia_file(Reading& reading, const SourceFile& file) {
  const TomlFile toml(file, reading.budget);
  Declaration& declaration = reading.declaration;
  declaration.has_julia_manifest = !file.path.ends_with("Project.toml");
  if (declaration.has_julia_manifest) {
    declaration.julia_cuda =
        toml.text((toml["deps"] ? toml["deps"]["CUDA"] : toml["CUDA"])[0]["version"]);
    declaration.included.push_back(resolve_path(folder_of(file.path), "Project.toml"));
  } else if (toml["deps"]["CUDA"]) {
    declaration.julia_cuda =
        toml["compat"]["CUDA"] ? toml.text(toml["compat"]["CUDA"]) : Traced(">=0");
  }
  reading.budget.charge_text(declaration.julia_cuda.str(),
                             reading.knowledge.catalogue().julia_releases.size());
}

}  // namespace kernfit::subjects
