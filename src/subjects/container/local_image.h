// Images in layouts, in archives, and in the local Docker or Podman.
#pragma once

#include "io/net/http.h"
#include "subjects/container/image_name.h"
#include "subjects/container/manifest.h"

namespace kernfit::subjects {

ContainerImage open_local_image(const ImageName& name, const ImageChoice& choice,
                                const io::HttpSettings& settings);

// Changes whenever the file does.
std::string stamp_of_file(const std::string& path);

}  // namespace kernfit::subjects
