#include "engine/inspect.h"

#include <utility>

namespace kernfit::engine {

Stack inspect(const InspectRequest& request, const Context& context) {
  Subjects subjects =
      read_subjects(request.subjects, {}, context, {},
                    request.with_kernels ? formats::Depth::kEveryImage : formats::Depth::kToolkits);
  subjects.require_any_read();
  return std::move(subjects.stack);
}

}  // namespace kernfit::engine
