#include "rules/support_change.h"

#include "base/text.h"

namespace kernfit::rules {
namespace {

using Change = SupportChange::Kind;

bool needs_newer_driver(const Result& before, const Result& after) {
  if (!before.oldest_driver || !after.oldest_driver) return false;
  const Driver& old = *before.oldest_driver;
  const Driver& fresh = *after.oldest_driver;
  return old.version && fresh.version ? *old.version < *fresh.version : old.cuda < fresh.cuda;
}

std::optional<Change> kind_of_change(const Result& before, const Result& after) {
  // A build that has lost all its GPU code supports no GPU.
  const auto works = [](const Result& each) {
    return each.verdict == Verdict::kRuns || each.verdict == Verdict::kJit;
  };
  if (before.verdict == Verdict::kUnknown || after.verdict == Verdict::kUnknown)
    return Change::kUnknown;
  if (works(before) != works(after)) return works(before) ? Change::kLost : Change::kGained;
  if (!works(after))
    return before.verdict == Verdict::kPartial && after.verdict != before.verdict
               ? std::optional(Change::kLost)
               : std::nullopt;
  if (needs_newer_driver(before, after)) return Change::kNewerDriver;
  return after.verdict < before.verdict ? std::optional(Change::kSlowerStart) : std::nullopt;
}

}  // namespace

std::vector<SupportChange> compare_support(const std::vector<MatrixRow>& before,
                                           const std::vector<MatrixRow>& after) {
  std::vector<SupportChange> changes;
  for (const MatrixRow& row : after) {
    const MatrixRow* old = find_first(before, [&](const MatrixRow& each) {
      return each.result.target.capability == row.result.target.capability;
    });
    if (const auto kind = old != nullptr ? kind_of_change(old->result, row.result) : std::nullopt)
      changes.push_back({*kind, old->result, row});
  }
  std::ranges::stable_sort(changes, {}, &SupportChange::kind);
  return changes;
}

}  // namespace kernfit::rules
