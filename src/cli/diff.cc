#include <algorithm>

#include "cli/commands.h"
#include "engine/matrix.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace kernfit::cli {

int run_diff(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::vector<SupportChange> changes =
      engine::diff({options.subjects, options.targets}, invocation.context);
  print(options.json ? report::changes_as_json(changes)
                     : report::changes_as_text(changes, invocation.style));
  if (std::ranges::any_of(changes, &SupportChange::is_loss)) return kExitFails;
  return std::ranges::count(changes, SupportChange::Kind::kUnknown, &SupportChange::kind) > 0
             ? kExitUnknown
             : kExitFine;
}

}  // namespace kernfit::cli
