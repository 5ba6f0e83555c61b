#include "diagnose/causes/log_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/log_fixes.h"

namespace kernfit::diagnose {
namespace {

std::vector<Evidence> quoted_lines(const Candidate& candidate, const Failure& failure) {
  constexpr std::size_t kMostLines = 3;
  std::map<std::size_t, std::string> lines;
  for (const Occurrence* occurrence : candidate.occurrences) {
    if (lines.size() < kMostLines) lines.emplace(occurrence->line.number, occurrence->line.text);
  }
  for (const Condition& condition : candidate.diagnosis->likely_if) {
    const auto clue = failure.seen().clues.find(condition);
    if (clue != failure.seen().clues.end() && clue->second.number > 0 && lines.size() < kMostLines)
      lines.emplace(clue->second.number, clue->second.text);
  }
  std::vector<Evidence> evidence;
  evidence.reserve(lines.size());
  for (const auto& [number, text] : lines)
    evidence.push_back({fmt::format("line {}", number), text, Evidence::Kind::kLogLine});
  return evidence;
}

// The rules see a log's software only in part: they do not know its companions, its system, or
// whether the user can rebuild it. So their fixes stand only where they name the part at fault and
// the table has no command for that part. vLLM pins its torch, which the rules would move alone.
void choose_fixes(std::vector<Plan> of_table, const Failure& failure, Finding& finding) {
  const auto names_part = [part = to_lower(finding.component)](const std::string& requirement) {
    return contains(requirement, part);
  };
  const auto installs_part = [&](const Plan& plan) {
    const auto* step = plan.find<Install>();
    return step != nullptr && std::ranges::any_of(step->requirements, names_part);
  };
  const bool is_part_known = !finding.fixes.empty() && !finding.component.empty() &&
                             !(finding.component == "torch" && failure.holds("vllm"));
  if (!is_part_known || std::ranges::any_of(of_table, installs_part)) {
    // The table's other fixes are guesses at another part.
    std::erase_if(of_table, [&](const Plan& plan) {
      return is_part_known && !installs_part(plan) && plan.find<ChangeDriver>() == nullptr;
    });
    finding.fixes = std::move(of_table);
    return;
  }
  const Plan place = failure.new_plan();
  for (Plan& plan : finding.fixes) {
    plan.shell = place.shell;
    plan.python = place.python;
  }
}

}  // namespace

Finding word_finding(const Candidate& candidate, bool is_certain, const Failure& failure) {
  const Diagnosis& diagnosis = *candidate.diagnosis;
  const Occurrence& occurrence = *candidate.occurrences.front();
  const Assessment& assessment = candidate.assessment;
  const Wording wording(candidate, failure);

  // The rules' finding is used for a general diagnosis, or if it rests on files that were read.
  // Otherwise the narrower diagnosis says better what failed.
  const bool is_general = diagnosis.id == name_of(diagnosis.cause);
  const bool rules_speak = assessment.finding && (is_general || assessment.is_first_hand);
  Finding finding = rules_speak ? *assessment.finding : Finding();
  std::erase_if(finding.evidence,
                [](const Evidence& each) { return each.kind == Evidence::Kind::kSymptom; });
  if (!rules_speak || !assessment.is_first_hand) {
    finding.basis = Basis::kObserved;
    finding.where = {failure.seen().name, occurrence.line.number};
  }
  if (!rules_speak) {
    finding.cause = diagnosis.cause;
    finding.summary = wording.fill(diagnosis.summary).value();
  }
  if (finding.verdict != Verdict::kPartial) finding.verdict = Verdict::kFails;
  if (!assessment.is_first_hand || finding.fixes.empty())
    choose_fixes(wording.fixes(), failure, finding);
  const std::vector<Evidence> lines = quoted_lines(candidate, failure);
  finding.evidence.insert(finding.evidence.begin(), lines.begin(), lines.end());
  const bool is_about_compiler =
      diagnosis.cause == Cause::kCompilerTooOld || diagnosis.cause == Cause::kCompilerDroppedArch;
  if (is_general || assessment.is_first_hand ||
      (assessment.support > Support::kOpen && !is_about_compiler))
    finding.evidence.insert(finding.evidence.end(), assessment.remarks.begin(),
                            assessment.remarks.end());
  if (!is_certain && !failure.holds("amd"))
    finding.evidence.push_back(Evidence::test(wording.fill(diagnosis.test).value()));
  return finding;
}

}  // namespace kernfit::diagnose
