#include "diagnose/causes/explain.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/log_findings.h"
#include "rules/make_finding.h"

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

// Why --gpu or --driver speaks against this cause, or empty.
std::string objection_of_options(const Candidate& candidate, const Failure& failure) {
  const Overruling& options = failure.seen().options;
  const Diagnosis& diagnosis = *candidate.diagnosis;
  if (candidate.assessment.support == Support::kConfirmed) return "";
  if (diagnosis.cause == Cause::kDriverTooOld || diagnosis.cause == Cause::kPtxTooNew)
    return failure.holds("driver-suffices") ? "the driver that --driver names is new enough" : "";
  if (!options.names_gpu || !failure.target().capability) return "";
  const std::string named = sm_name(*failure.target().capability);
  const bool is_about_feature = diagnosis.cause == Cause::kFeatureNeedsNewerGpu;
  if (options.logged_gpu && (is_about_feature || diagnosis.cause == Cause::kNoCodeForGpu))
    return "the log is from " + sm_name(*options.logged_gpu) + ", and --gpu names " + named;
  const auto holds = [&](const Condition& condition) { return failure.holds(condition); };
  return is_about_feature && std::ranges::any_of(diagnosis.unlikely_if, holds)
             ? "--gpu names " + named + ", which should have that feature"
             : "";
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
  explanation.certain = ranking.is_certain && failure.seen().is_complete &&
                        objection_of_options(ranking.candidates.front(), failure).empty();
  ranking.candidates.resize(
      std::min(ranking.candidates.size(), explanation.certain ? 1 : kMostCauses));
  for (const Candidate& candidate : ranking.candidates) {
    explanation.findings.push_back(word_finding(candidate, explanation.certain, failure));
    if (std::string objection = objection_of_options(candidate, failure); !objection.empty()) {
      std::vector<Evidence>& evidence = explanation.findings.back().evidence;
      evidence.insert(std::ranges::find(evidence, Evidence::Kind::kTest, &Evidence::kind),
                      {"but", std::move(objection)});
    }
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

// ROCm words its errors as CUDA does, so the tables can name a cause. It is kept only if its row
// has a fix for AMD's GPUs.
void confine_to_amd(const Observations& seen, Explanation& explanation) {
  std::vector<Finding>& findings = explanation.findings;
  findings.resize(findings.empty() || findings.front().fixes.empty() ? 0 : 1);
  explanation.certain = false;
  explanation.missing.clear();
  Finding& note = findings.emplace_back(
      rules::make_finding(Cause::kNotChecked, Verdict::kUnknown,
                          "this log is from an AMD GPU, and kernfit does not judge AMD GPUs"));
  const LogLine& line = seen.clues.at("rocm");
  note.basis = Basis::kObserved;
  note.evidence = {{"line " + std::to_string(line.number), line.text, Evidence::Kind::kLogLine}};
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
  if (is_from_amd(seen)) confine_to_amd(seen, explanation);
  for (const Occurrence& occurrence : seen.occurrences) {
    const bool is_new = explanation.harmless.empty() ||
                        explanation.harmless.back().number != occurrence.line.number;
    if (knowledge.messages().signatures[occurrence.signature].weight == Weight::kHarmless && is_new)
      explanation.harmless.push_back(occurrence.line);
  }
  return explanation;
}

void assume_options(const std::vector<Target>& gpus, bool names_driver, Target machine,
                    Observations& seen) {
  seen.options = {!gpus.empty(), names_driver, std::nullopt, seen.machine.driver_cuda};
  seen.machine = std::move(machine);
  if (gpus.empty()) return;
  const auto is_named = [&](const Target& logged) {
    return std::ranges::count(gpus, logged.capability, &Target::capability) > 0;
  };
  if (seen.gpus_are_printed && !seen.gpus.empty() && std::ranges::none_of(seen.gpus, is_named))
    seen.options.logged_gpu = seen.gpus.front().capability;
  seen.gpus = gpus;
  seen.gpus_are_printed = true;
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
