#include <algorithm>

#include "cli/commands.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/support_change.h"

namespace kernfit::cli {

int run_diff(const Invocation& invocation) {
  std::vector<std::vector<MatrixRow>> matrices;
  for (const std::string& subject : invocation.options.subjects) {
    Invocation one = invocation;
    one.options.subjects = {subject};
    Stack stack = read_stack(one, formats::Depth::kVerdict);
    if (report_unreadable_subjects(stack)) return kExitBadInput;
    matrices.push_back(build_matrix(stack, one));
  }
  const std::vector<SupportChange> changes =
      rules::compare_support(matrices.front(), matrices.back());
  print(invocation.options.json ? report::changes_as_json(changes)
                                : report::changes_as_text(changes, invocation.style));
  if (std::ranges::any_of(changes, &SupportChange::is_loss)) return kExitFails;
  return std::ranges::count(changes, SupportChange::Kind::kUnknown, &SupportChange::kind) > 0
             ? kExitUnknown
             : kExitFine;
}

}  // namespace kernfit::cli
