// What GPU code is in it?
#pragma once

#include "engine/subjects.h"

namespace kernfit::engine {

struct InspectRequest {
  SubjectOptions subjects;
  bool with_kernels = false;
};

Stack inspect(const InspectRequest& request, const Context& context);

}  // namespace kernfit::engine
