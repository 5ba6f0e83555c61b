// Packages that the user names, as pip:vllm, or lists on standard input.
#pragma once

#include "subjects/project/discovery.h"
#include "subjects/recognise.h"

namespace kernfit::subjects {

// Takes them out of `subjects`. All the names make one project. Throws UsageError and ReadError.
std::vector<FoundProject> take_typed_requirements(std::vector<Subject>& subjects,
                                                  const ProjectOptions& options);

// For a listing: the wheel of each package that the project asks for. Throws ReadError.
std::vector<Subject> wheels_asked_for(const Project& project, const Request& request,
                                      const Knowledge& knowledge);

}  // namespace kernfit::subjects
