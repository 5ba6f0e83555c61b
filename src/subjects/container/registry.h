// Images in a registry, as the OCI distribution spec has it.
#pragma once

#include "io/net/http.h"
#include "subjects/container/manifest.h"

namespace kernfit::subjects {

// `reference` is [HOST/]REPOSITORY[:TAG][@DIGEST].
ContainerImage open_registry_image(const std::string& reference, const ImageChoice& choice,
                                   const io::HttpSettings& settings);

}  // namespace kernfit::subjects
