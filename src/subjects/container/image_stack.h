// The way into images: any of them to a Stack.
#pragma once

#include "knowledge/knowledge.h"
#include "model/stack.h"
#include "subjects/container/image_name.h"
#include "subjects/request.h"

namespace kernfit::subjects {

// `platform` chooses within a multi-platform image. What cannot be read goes to Stack::unreadable.
Stack read_image(const ImageName& name, const std::optional<Platform>& platform,
                 const Request& request, const Knowledge& knowledge);

}  // namespace kernfit::subjects
