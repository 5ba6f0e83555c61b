// How libraries are found inside an image, and what that means for the driver.
#pragma once

#include "subjects/container/image_volume.h"
#include "subjects/loader/loader.h"

namespace kernfit::subjects {

LoaderSetting loader_setting_of(const ImageVolume& volume, const os::Environment& variables,
                                const std::string& folder);

// The image's driver requirements, and its copies of libcuda that would hide the host's.
Container describe_container(const ImageVolume& volume, const os::Environment& variables,
                             const LoaderSetting& setting);

}  // namespace kernfit::subjects
