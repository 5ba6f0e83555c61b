#include "diagnose/causes/explain.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/log_findings.h"

namespace kernfit {
namespace {

bool is_known(const std::string& fact, const Incident& incident, const Witnesses& witnesses) {
  if (fact == "gpu") return incident.target().capability.has_value();
  if (fact == "driver") return incident.driver_cuda().has_value();
  if (fact == "toolkit") return incident.seen().toolkit.has_value();
  if (fact == "memory") return incident.seen().memory.free.has_value();
  if (fact == "host") return witnesses.host != nullptr;
  if (fact == "packages") return witnesses.stack != nullptr || !incident.seen().has("python");
  return false;
}

struct Attempt {
  Explanation explanation;
  Support support = Support::kRefuted;  // for the first cause
};

Attempt explain_incident(const Incident& incident, const Witnesses& witnesses) {
  constexpr std::size_t kMostCauses = 3;
  constexpr std::size_t kMostQuestions = 3;
  Ranking ranking = rank(incident, hear(incident, witnesses));
  if (ranking.candidates.empty()) return {};
  Explanation explanation;
  explanation.target = incident.target();
  explanation.certain = ranking.is_certain && incident.seen().is_complete;
  ranking.candidates.resize(
      std::min(ranking.candidates.size(), explanation.certain ? 1 : kMostCauses));
  for (const Candidate& candidate : ranking.candidates) {
    explanation.findings.push_back(word_finding(candidate, explanation.certain, incident));
    if (candidate.testimony.support == Support::kConfirmed) continue;
    for (const std::string& fact : candidate.diagnosis->asks) {
      const auto is_this = [&](const MissingFact& each) { return each.name == fact; };
      // Once the cause is settled, only the fix can still need a fact.
      if (explanation.certain && fact != "gpu" && fact != "driver") continue;
      if (!is_known(fact, incident, witnesses) && explanation.missing.size() < kMostQuestions &&
          find_first(explanation.missing, is_this) == nullptr) {
        explanation.missing.push_back(incident.knowledge().messages().questions.at(fact));
      }
    }
  }
  return {std::move(explanation), ranking.candidates.front().testimony.support};
}

// Of several GPUs, the one that accounts for the failure. Where none stands out, people may have
// named GPUs that they do not have.
Explanation explain_lead(const Observations& seen, const Sighting& lead, const Witnesses& witnesses,
                         const Knowledge& knowledge) {
  Attempt best;
  for (const Target& gpu : seen.gpus) {
    Attempt attempt = explain_incident({seen, lead, gpu, knowledge}, witnesses);
    if (attempt.explanation.findings.empty()) continue;
    if (best.explanation.findings.empty() ||
        (attempt.support >= Support::kLikely && attempt.support > best.support))
      best = std::move(attempt);
  }
  const bool is_in_doubt =
      seen.gpus.size() > 1 && !seen.gpus_are_printed && best.support < Support::kLikely;
  if (best.explanation.findings.empty() || is_in_doubt) {
    Attempt without = explain_incident({seen, lead, {}, knowledge}, witnesses);
    if (!without.explanation.findings.empty()) best = std::move(without);
  }
  return best.explanation;
}

}  // namespace

Explanation explain(const Observations& seen, const Witnesses& witnesses,
                    const Knowledge& knowledge) {
  Explanation explanation;
  if (const Sighting* lead = find_lead(seen, knowledge)) {
    explanation = explain_lead(seen, *lead, witnesses, knowledge);
  } else {
    explanation.target = target_with(seen, seen.gpus.empty() ? Target() : seen.gpus.front());
  }
  for (const Sighting& sighting : seen.sightings) {
    const bool is_new =
        explanation.harmless.empty() || explanation.harmless.back().number != sighting.line.number;
    if (knowledge.messages().signatures[sighting.signature].weight == Weight::kHarmless && is_new)
      explanation.harmless.push_back(sighting.line);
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

}  // namespace kernfit
