// How every rule starts a finding, and adds to it.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "model/finding.h"

namespace kernfit::rules {

inline Finding make_finding(Cause cause, Verdict verdict, std::string summary,
                            Location where = {}) {
  Finding finding;
  finding.cause = cause;
  finding.verdict = verdict;
  finding.summary = std::move(summary);
  finding.where = std::move(where);
  return finding;
}

inline void add_symptom(Finding& finding, const std::string& symptom) {
  if (!symptom.empty()) finding.evidence.push_back(Evidence::symptom('"' + symptom + '"'));
}

inline void add_fix(Finding& finding, std::optional<Plan> fix) {
  if (fix) finding.fixes.push_back(std::move(*fix));
}

}  // namespace kernfit::rules
