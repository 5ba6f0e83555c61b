// Chooses the release or the build of a package that cures a fault.
#pragma once

#include <optional>
#include <string>

#include "rules/context.h"

namespace kernfit::rules {

// Another release of the package, or of the one that brought it, that suits both the GPU and the
// driver. Nothing where the tables know none.
std::optional<Plan> advise_other_release(const Context& context);

// For a build that the tables do not know, and that may not exist.
Plan advise_search(ChangeBuild step, const Context& context);

// On Windows, replaces the fixes for a framework that has no build with CUDA there.
void add_wsl_advice(const Context& context, std::vector<Finding>& findings);

// Where a fix needs its maker's own index, which a mirror may lack, adds one that does not.
void add_default_index_advice(const Context& context, std::vector<Finding>& findings);

// It was installed from a ready-built wheel, and the tables do not know it. Many such packages
// publish nothing that pip could build, so no command is offered for them.
bool may_lack_source(const Context& context);

// The step that builds it for this GPU. Nothing for a package that users do not build.
std::optional<BuildPackage> rebuild_for_gpu(const Context& context);

// The same, or the step for an extension whose build serves every GPU anyway.
std::optional<BuildPackage> rebuild_from_source(const Context& context);

// How to get a framework with CUDA.
Plan advise_cuda_build(const Context& context);

// How to get a build of an extension that fits the installed framework.
Plan advise_matching_build(const Context& context);

// The release of a library that the importer asks for, if another is installed.
std::optional<Plan> advise_pinned_release(const Component& importer, const Package& library);

// The newest CUDA release that suits both the GPU and the driver, and of that major if one is
// given.
std::optional<ToolkitVersion> newest_usable_cuda(const Machine& machine, std::optional<int> major);

}  // namespace kernfit::rules
