#include "rules/acceptance.h"

#include <algorithm>

#include "base/text.h"
#include "knowledge/software.h"

namespace kernfit::rules {

bool accept(Finding& finding, const Stack& stack, const Target& target) {
  const Acceptance* found = find_first(stack.accepted, [&](const Acceptance& each) {
    const auto names = [&](std::string_view name) {
      return each.component == "*" ||
             matches_any({normalise_name(each.component)}, normalise_name(name));
    };
    return each.cause == finding.cause &&
           (names(finding.component) || names(file_name(finding.where.str()))) &&
           (each.gpus.empty() || std::ranges::count(each.gpus, target.capability) > 0);
  });
  if (found == nullptr || finding.verdict >= Verdict::kRuns) return false;
  finding.evidence.push_back(
      {"accepted", found->reason + " (" + found->place + ")", Evidence::Kind::kAcceptance});
  finding.verdict = Verdict::kRuns;
  finding.missing_kernels_complete = true;  // they need not be read
  return true;
}

}  // namespace kernfit::rules
