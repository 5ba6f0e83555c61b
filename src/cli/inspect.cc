#include "cli/commands.h"
#include "report/inventory.h"
#include "report/json_report.h"

namespace kernfit {

int run_inspect(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Stack stack =
      read_stack(invocation, options.kernels ? Depth::kEveryImage : Depth::kToolkits);
  if (!is_lost(stack)) {
    print(options.json ? inventory_as_json(stack, options.kernels)
                       : inventory_as_text(stack, options.kernels));
  }
  return finish_listing(stack);
}

}  // namespace kernfit
