// Moves a declaration to another nvidia/cuda image, with the apt pins that go with it.
#pragma once

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

// The images that could replace the declaration's: still published, with cuDNN if it has that, and
// on its system unless its Python does not come from there. Oldest first.
std::vector<const CudaImage*> possible_images(const subjects::Declaration& declaration,
                                              const Knowledge& knowledge);

// The one of these with the libraries of a build, or null.
const CudaImage* image_for(const Build& build, const std::vector<const CudaImage*>& images);

// Gives the new reference.
std::string edit_image(const subjects::Declaration& declaration, const CudaImage& image,
                       const Knowledge& knowledge, Edits& edits);

// The folders and apt packages that have the image's release in their names, as
// /usr/local/cuda-11.8 and cuda-nvtx-11-8. False if there are none.
bool edit_toolkit_names(const subjects::Declaration& declaration, ToolkitVersion from,
                        ToolkitVersion to, const subjects::Project& project, Edits& edits);

// The same for a toolkit that conda installs into the image.
bool edit_conda_compiler(const subjects::Declaration& declaration, ToolkitVersion from,
                         ToolkitVersion to, const subjects::Project& project,
                         const Knowledge& knowledge, Edits& edits);

}  // namespace kernfit::remedy
