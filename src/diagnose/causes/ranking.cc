// Ranks the causes that can explain a log.
//
// One message seldom names its cause, and one fault prints many messages. So the ranking starts
// from the *lead*, the first real error, whose row lists what it can mean, likeliest first. Scores
// then move in three rounds:
//
//   1. The first meaning gets 1, and each later one 0.7 times the one before. A diagnosis is scaled
//      up or down where the log shows the circumstances that its row names.
//   2. Every other message adds to the causes that it can mean. A *decisive* one, an error with
//      only one possible cause, adds most. A cause that the lead cannot mean enters with a low
//      score, unless its message is marked as a root cause.
//   3. What the facts say of each cause (assessment.h) raises or lowers it.
//
// For example, suppose that the lead can mean no-code-for-gpu, library-conflict or out-of-memory,
// in that order, and that the log also shows a GPU and a PyTorch that has code for it:
//
//                        round 1   round 2   round 3
//   no-code-for-gpu      1.00      1.00      0.30      the facts make it unlikely
//   library-conflict     0.70      0.70      0.70
//   out-of-memory        0.49      0.49      0.49
//
// The answer is a list of possible causes, with library-conflict first. Had a later line said "CUDA
// out of memory", which is decisive, round 2 would have added 12 to out-of-memory, and it would be
// the only cause shown. The answer is *certain* only where exactly one cause is proven like that,
// or confirmed by the facts, and no decisive message points elsewhere.
#include "diagnose/causes/ranking.h"

#include <algorithm>

#include "base/text.h"

namespace kernfit::diagnose {
namespace {

// Each meaning of a message is this likely beside the one before it.
constexpr double kNextMeaning = 0.7;
constexpr double kLikely = 3;
constexpr double kUnlikely = 0.3;
constexpr double kProven = 12;

// What a message can mean here.
struct Reading {
  const Occurrence& occurrence;
  const Signature& signature;
  std::vector<const Diagnosis*> meanings;

  bool is_error() const { return signature.weight <= Weight::kError; }
  bool has_one_cause() const {
    return std::ranges::all_of(
        meanings, [&](const Diagnosis* each) { return each->cause == meanings.front()->cause; });
  }
  bool is_decisive() const { return is_error() && has_one_cause() && !signature.is_unsure; }
};

Reading read_message(const Occurrence& occurrence, const Failure& failure) {
  const Messages& messages = failure.knowledge().messages();
  Reading reading{occurrence, messages.signatures[occurrence.signature], {}};
  const auto* special = find_first(reading.signature.cases,
                                   [&](const auto& each) { return failure.holds(each.first); });
  for (const std::string& id : special != nullptr ? special->second : reading.signature.diagnoses)
    reading.meanings.push_back(&messages.diagnosis(id));
  return reading;
}

double circumstances_factor(const Diagnosis& diagnosis, const Failure& failure) {
  const auto holds = [&](const Condition& condition) { return failure.holds(condition); };
  return (std::ranges::any_of(diagnosis.likely_if, holds) ? kLikely : 1) *
         (std::ranges::any_of(diagnosis.unlikely_if, holds) ? kUnlikely : 1);
}

// The best diagnosis of each cause.
std::vector<Candidate> candidates_of(const Reading& reading, const Failure& failure) {
  std::vector<Candidate> candidates;
  double prior = 1;
  for (const Diagnosis* diagnosis : reading.meanings) {
    const Candidate candidate{
        diagnosis, {&reading.occurrence}, prior * circumstances_factor(*diagnosis, failure), {}};
    prior *= kNextMeaning;
    Candidate* same = find_first(candidates, [&](const Candidate& each) {
      return each.diagnosis->cause == diagnosis->cause;
    });
    if (same == nullptr) candidates.push_back(candidate);
    if (same != nullptr && same->score < candidate.score) *same = candidate;
  }
  return candidates;
}

class Ranker {
 public:
  Ranker(const Failure& failure, const Assessments& assessments)
      : failure_(failure),
        assessments_(assessments),
        lead_(without_refuted(read_message(failure.lead(), failure))),
        candidates_(candidates_of(lead_, failure)) {
    if (lead_.is_decisive()) proven_ = {lead_.meanings.front()->cause};
  }

  void add(const Occurrence& occurrence) {
    const Reading other = without_refuted(read_message(occurrence, failure_));
    if (other.meanings.empty()) return;
    for (Candidate& offered : candidates_of(other, failure_)) {
      Candidate* known = find(offered.diagnosis->cause);
      if (known != nullptr) {
        support(*known, other, offered);
      } else if (const double weight = weight_of_other_cause(other); weight > 0) {
        offered.score = weight * std::min(offered.score, 1.0);
        if (other.is_decisive()) rivals_.insert(offered.diagnosis->cause);
        candidates_.push_back(std::move(offered));
      }
    }
  }

  Ranking finish() {
    admit_host_faults();
    for (Candidate& candidate : candidates_) {
      const auto found = assessments_.find(candidate.diagnosis->cause);
      if (found != assessments_.end()) candidate.assessment = found->second;
      const Support support = candidate.assessment.support;
      // However far down the lead's list a cause stands, facts can lift it to the top.
      if (support >= Support::kLikely) candidate.score *= 2;
      if (support >= Support::kLikely && lead_can_mean(candidate.diagnosis->cause))
        candidate.score += support == Support::kConfirmed ? kProven / 2 : 0.8;
      if (support <= Support::kUnlikely && !proven_.contains(candidate.diagnosis->cause))
        candidate.score *= kUnlikely;
    }
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::score);
    const bool is_certain = has_one_answer();
    return {std::move(candidates_), is_certain};
  }

 private:
  Reading without_refuted(Reading reading) const {
    const auto is_refuted = [&](const Diagnosis* each) {
      return assessments_.contains(each->cause) &&
             assessments_.at(each->cause).support == Support::kRefuted;
    };
    if (!std::ranges::all_of(reading.meanings, is_refuted))
      std::erase_if(reading.meanings, is_refuted);
    return reading;
  }

  bool lead_can_mean(Cause cause) const {
    return std::ranges::any_of(lead_.meanings,
                               [&](const Diagnosis* each) { return each->cause == cause; });
  }

  Candidate* find(Cause cause) {
    return find_first(candidates_,
                      [&](const Candidate& each) { return each.diagnosis->cause == cause; });
  }

  void support(Candidate& known, const Reading& other, const Candidate& offered) {
    const Cause cause = known.diagnosis->cause;
    if (!other.has_one_cause()) {
      // One failure mostly prints several vague lines, so they count only once for a cause.
      if (other.signature.weight != Weight::kAfterEffect && vaguely_backed_.insert(cause).second)
        known.score += 0.15 * std::min(offered.score, 1.0);
      return;
    }
    if (other.is_decisive() && !lead_can_mean(cause) && rivals_.insert(cause).second)
      known.score += weight_of_other_cause(other);
    // The diagnosis of the more exact message is the one that is reported.
    const bool is_more_exact =
        other.is_decisive() ? !proven_.contains(cause) || other.signature.weight == Weight::kRoot
                            : !lead_.has_one_cause() && known.occurrences.size() == 1;
    if (is_more_exact) known.diagnosis = offered.diagnosis;
    known.occurrences.insert(is_more_exact ? known.occurrences.begin() : known.occurrences.end(),
                             &other.occurrence);
    if (other.is_decisive() && !rivals_.contains(cause) && proven_.insert(cause).second) {
      // If decisive messages prove two causes, the one that was proven first scores higher.
      known.score += kProven / static_cast<double>(proven_.size());
    } else if (!other.is_decisive() && other.signature.weight != Weight::kAfterEffect &&
               warned_.insert(cause).second) {
      known.score += 1.1;
    }
  }

  // The score of a cause that this message can mean and the lead cannot.
  double weight_of_other_cause(const Reading& other) const {
    if (other.signature.weight == Weight::kRoot && other.has_one_cause() &&
        lead_.signature.weight != Weight::kRoot)
      return kProven * kProven;
    if (other.is_decisive()) return lead_.is_decisive() ? 0.5 : 1.3;
    if (lead_.is_decisive() || other.signature.weight == Weight::kAfterEffect) return 0;
    if (!other.has_one_cause()) return lead_.is_error() && !other.is_error() ? 0 : 0.3;
    return lead_.is_error() ? 0.3 : 0.8;
  }

  // A message about one fault of the driver may stem from any other, so those that were seen on
  // this machine become candidates too.
  void admit_host_faults() {
    const auto of_host = [](const Diagnosis* each) { return traits_of(each->cause).is_about_host; };
    if (std::ranges::none_of(lead_.meanings, of_host)) return;
    for (const CauseTraits& each : all_causes()) {
      const auto found = assessments_.find(each.cause);
      if (!each.is_about_host || found == assessments_.end() ||
          found->second.support != Support::kConfirmed || find(each.cause) != nullptr)
        continue;
      const Diagnosis& general = failure_.knowledge().messages().diagnosis(std::string(each.name));
      candidates_.push_back({&general, {&lead_.occurrence}, 0, {}});
      lead_.meanings.push_back(&general);
    }
  }

  bool has_one_answer() const {
    const Candidate& first = candidates_.front();
    const Cause cause = first.diagnosis->cause;
    const Signature& signature =
        failure_.knowledge().messages().signatures[first.occurrences.front()->signature];
    // Such a line is a fact about the software, and need not be what the user came about.
    if (lead_.signature.weight == Weight::kWarning && lead_.signature.is_unsure) return false;
    std::set<Cause> settled = proven_;
    settled.insert(rivals_.begin(), rivals_.end());
    if (signature.weight == Weight::kRoot && settled.contains(cause) && !signature.is_unsure) {
      std::erase_if(settled, [&](Cause other) {
        return other != cause && other != Cause::kNotCompatibility && !is_root(other);
      });
      return settled.size() == 1;
    }
    for (const Candidate& candidate : candidates_) {
      if (candidate.assessment.support == Support::kConfirmed &&
          lead_can_mean(candidate.diagnosis->cause))
        settled.insert(candidate.diagnosis->cause);
    }
    return settled.size() == 1 && settled.contains(cause) && !rivals_.contains(cause);
  }

  bool is_root(Cause cause) const {
    const Candidate* candidate = find_first(
        candidates_, [&](const Candidate& each) { return each.diagnosis->cause == cause; });
    return failure_.knowledge()
               .messages()
               .signatures[candidate->occurrences.front()->signature]
               .weight == Weight::kRoot;
  }

  const Failure& failure_;
  const Assessments& assessments_;
  Reading lead_;
  std::vector<Candidate> candidates_;
  std::set<Cause> proven_;  // the lead can mean it, and a decisive message does
  std::set<Cause> rivals_;  // a decisive message means it, and the lead cannot
  std::set<Cause> warned_;
  std::set<Cause> vaguely_backed_;
};

}  // namespace

const Occurrence* find_lead(const Observations& seen, const Knowledge& knowledge) {
  const Occurrence* lead = nullptr;
  Weight best = Weight::kHarmless;
  for (const Occurrence& occurrence : seen.occurrences) {
    const Weight weight =
        std::max(knowledge.messages().signatures[occurrence.signature].weight, Weight::kError);
    if (weight >= best) continue;
    const Failure failure(seen, occurrence, seen.gpus.empty() ? Target() : seen.gpus.front(),
                          knowledge);
    if (read_message(occurrence, failure).meanings.empty()) continue;
    lead = &occurrence;
    best = weight;
  }
  return lead;
}

Ranking rank(const Failure& failure, const Assessments& assessments) {
  if (read_message(failure.lead(), failure).meanings.empty()) return {};
  Ranker ranker(failure, assessments);
  for (const Occurrence& occurrence : failure.seen().occurrences) {
    if (&occurrence != &failure.lead()) ranker.add(occurrence);
  }
  return ranker.finish();
}

}  // namespace kernfit::diagnose
