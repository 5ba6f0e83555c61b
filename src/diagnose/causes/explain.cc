#include "diagnose/causes/explain.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/log_findings.h"

namespace kernfit::diagnose {
namespace {

bool is_known(const std::string& fact, const Failure& failure, const DirectFacts& direct) {
  if (fact == "gpu") return failure.target().capability.has_value();
  if (fact == "driver") return failure.driver_cuda().has_value();
  if (fact == "toolkit") return failure.seen().toolkit.has_value();
  if (fact == "memory") return failure.seen().memory.free.has_value();
  if (fact == "host") return direct.host != nullptr;
  if (fact == "packages") return direct.stack != nullptr || !failure.seen().has("python");
  return false;
}

struct Attempt {
  Explanation explanation;
  Support support = Support::kRefuted;  // for the first cause
};

Attempt explain_failure(const Failure& failure, const DirectFacts& direct) {
  constexpr std::size_t kMostCauses = 3;
  constexpr std::size_t kMostQuestions = 3;
  Ranking ranking = rank(failure, assess_causes(failure, direct));
  if (ranking.candidates.empty()) return {};
  Explanation explanation;
  explanation.target = failure.target();
  explanation.certain = ranking.is_certain && failure.seen().is_complete;
  ranking.candidates.resize(
      std::min(ranking.candidates.size(), explanation.certain ? 1 : kMostCauses));
  for (const Candidate& candidate : ranking.candidates) {
    explanation.findings.push_back(word_finding(candidate, explanation.certain, failure));
    if (candidate.assessment.support == Support::kConfirmed) continue;
    for (const std::string& fact : candidate.diagnosis->asks) {
      const auto is_this = [&](const MissingFact& each) { return each.name == fact; };
      // Once the cause is settled, only the fix can still need a fact.
      if (explanation.certain && fact != "gpu" && fact != "driver") continue;
      if (!is_known(fact, failure, direct) && explanation.missing.size() < kMostQuestions &&
          find_first(explanation.missing, is_this) == nullptr) {
        explanation.missing.push_back(failure.knowledge().messages().questions.at(fact));
      }
    }
  }
  return {std::move(explanation), ranking.candidates.front().assessment.support};
}

// Explains the lead for each GPU that the log names, and keeps the best supported answer. If none
// stands out, the GPU is left unknown, since people also name GPUs that they do not have.
Explanation explain_lead(const Observations& seen, const Occurrence& lead,
                         const DirectFacts& direct, const Knowledge& knowledge) {
  Attempt best;
  for (const Target& gpu : seen.gpus) {
    Attempt attempt = explain_failure({seen, lead, gpu, knowledge}, direct);
    if (attempt.explanation.findings.empty()) continue;
    if (best.explanation.findings.empty() ||
        (attempt.support >= Support::kLikely && attempt.support > best.support))
      best = std::move(attempt);
  }
  const bool is_in_doubt =
      seen.gpus.size() > 1 && !seen.gpus_are_printed && best.support < Support::kLikely;
  if (best.explanation.findings.empty() || is_in_doubt) {
    Attempt without = explain_failure({seen, lead, {}, knowledge}, direct);
    if (!without.explanation.findings.empty()) best = std::move(without);
  }
  return best.explanation;
}

}  // namespace

Explanation explain(const Observations& seen, const DirectFacts& direct,
                    const Knowledge& knowledge) {
  Explanation explanation;
  if (const Occurrence* lead = find_lead(seen, knowledge)) {
    explanation = explain_lead(seen, *lead, direct, knowledge);
  } else {
    explanation.target = target_with(seen, seen.gpus.empty() ? Target() : seen.gpus.front());
  }
  for (const Occurrence& occurrence : seen.occurrences) {
    const bool is_new = explanation.harmless.empty() ||
                        explanation.harmless.back().number != occurrence.line.number;
    if (knowledge.messages().signatures[occurrence.signature].weight == Weight::kHarmless && is_new)
      explanation.harmless.push_back(occurrence.line);
  }
  return explanation;
}

void assume_host(const Host& host, const HostReport& report, Observations& seen) {
  const std::vector<Target>& own = report.targets.empty() ? report.hidden : report.targets;
  if (host.name) seen.host_names.insert(*host.name);
  if (own.empty()) return;
  if (!seen.machine.driver && !seen.machine.driver_cuda) {
    seen.machine = own.front();
    seen.machine.host.reset();
  }
  if (seen.gpus_are_printed && !seen.gpus.empty()) return;
  seen.gpus = own;
  seen.gpus_are_printed = true;
}

}  // namespace kernfit::diagnose
