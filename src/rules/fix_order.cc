#include "rules/fix_order.h"

#include <algorithm>

namespace kernfit::rules {
namespace {

enum class Effort : std::uint8_t { kFollow, kSearch, kRootOrRebuild };

// Nothing for mere words, which do not tell.
std::optional<Effort> effort_of(const Plan& plan) {
  const auto* install = plan.find<Install>();
  if (plan.find<ChangeDriver>() != nullptr || plan.find<Rebuild>() != nullptr ||
      plan.find<BuildPackage>() != nullptr ||
      (install != nullptr && install->installer == Installer::kDpkg))
    return Effort::kRootOrRebuild;
  const auto* words = plan.find<Manual>();
  if (install != nullptr || plan.find<SetVariable>() != nullptr ||
      (words != nullptr && !words->commands.empty()))
    return Effort::kFollow;
  return plan.find<ChangeBuild>() != nullptr ? std::optional(Effort::kSearch) : std::nullopt;
}

}  // namespace

void order_fixes(Finding& finding) {
  std::vector<std::pair<Effort, Plan>> ranked;
  // Mere words stay behind the fix before them.
  Effort effort = Effort::kFollow;
  for (Plan& fix : finding.fixes) {
    effort = effort_of(fix).value_or(effort);
    ranked.emplace_back(effort, std::move(fix));
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<Effort, Plan>::first);
  for (std::size_t i = 0; i < ranked.size(); ++i) finding.fixes[i] = std::move(ranked[i].second);
}

}  // namespace kernfit::rules
