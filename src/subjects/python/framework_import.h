// The steps of an import that data/frameworks.toml describes.
#pragma once

#include <string>
#include <vector>

#include "subjects/python/imports.h"

namespace kernfit::subjects {

// The CUDA version that the framework was built for, if it can be told.
std::optional<ToolkitVersion> framework_cuda(const LoadContext& context,
                                             const PackageImport& import);

// The files that importing the framework opens: its extension modules except the optional ones, its
// other modules, and the variant that suits its base framework. Sets `missing_variant`.
std::vector<std::string> framework_entries(const LoadContext& context, PackageImport& import);

// Applies the [[load]] rows for import or for first use. The latter also sets `lacks_cuda`.
void do_framework_loads(const LoadContext& context, PackageImport& import, bool on_use);

// The toolkit that built the GPU code in these files or, without any, the version of the runtime
// that they link.
std::optional<ToolkitVersion> cuda_of_files(const LoadContext& context,
                                            const std::vector<std::string>& paths);

}  // namespace kernfit::subjects
