// A project in a zip or tar file, such as a repository's download or an sdist. Nothing is unpacked.
#pragma once

#include <memory>

#include "subjects/project/discovery.h"

namespace kernfit::subjects {

// `label` is the archive's own path or address, as it is shown. Throws ReadError.
std::optional<FoundProject> find_project_in_archive(std::unique_ptr<io::ByteSource> source,
                                                    const std::string& label,
                                                    const ProjectOptions& options);

}  // namespace kernfit::subjects
