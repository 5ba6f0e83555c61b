#include "engine/inspect.h"
#include "cli/commands.h"
#include "report/inventory.h"
#include "report/json_report.h"

namespace kernfit::cli {

int run_inspect(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Stack stack = engine::inspect({options.subjects, options.kernels}, invocation.context);
  print(options.json ? report::inventory_as_json(stack, options.kernels)
                     : report::inventory_as_text(stack, options.kernels));
  return finish_listing(stack.unreadable);
}

}  // namespace kernfit::cli
