// A candidate is kept only if it resolves and its real wheels pass. The search goes depth first: it
// takes the first fault, tries changes for it from the least disruptive on, and goes on with the
// faults that each change leaves or uncovers.
//
// Take `vllm` on a driver for CUDA 12, where the newest release brings a torch for CUDA 13.
//
//   1. The first fault is torch's. The tables propose the nearest torch for CUDA 12.
//   2. vllm pins torch, so the resolver takes the newest vllm that goes with this one.
//   3. If that vllm is itself for CUDA 13, no table knows which is not. Its older releases are
//   read,
//      at growing distances, until the fault is gone, and the gap is then halved.
//   4. Once nothing fails, the choices are written as pins, and the written text is resolved and
//      judged once more. Only that counts as proof.
#include "remedy/releases/release_search.h"

#include <algorithm>

#include "base/text.h"
#include "remedy/releases/changes.h"
#include "subjects/resolver/base_environment.h"

namespace kernfit::remedy {
namespace {

bool has_fault(const Outcome& outcome, const RealFault& fault) {
  return std::ranges::any_of(outcome.faults, [&](const RealFault& each) {
    return each.root == fault.root && each.package == fault.package && each.cause == fault.cause;
  });
}

bool looks_older_first(const RealFault& fault) {
  return fault.cause == Cause::kDriverTooOld || fault.cause == Cause::kPtxTooNew ||
         fault.cause == Cause::kFeatureNeedsNewerGpu || fault.cause == Cause::kGlibcTooOld ||
         (fault.cause == Cause::kNoCodeForGpu && fault.needs_newer_gpu);
}

class ReleaseSearch {
 public:
  ReleaseSearch(Prover& prover, bool allows_other_index)
      : prover_(prover), allows_other_index_(allows_other_index) {}

  std::optional<Cure> from(Candidate candidate) { return follow(std::move(candidate), nullptr, 0); }

 private:
  // `cured` is the fault that the candidate was made for.
  std::optional<Cure> follow(Candidate candidate, const RealFault* cured, int depth) {
    if (prover_.is_spent()) return std::nullopt;
    const std::optional<Outcome> outcome = prover_.attempt(candidate);
    if (!outcome || (cured != nullptr && has_fault(*outcome, *cured))) return std::nullopt;
    return go_on(candidate, *outcome, depth);
  }

  std::optional<Cure> go_on(const Candidate& candidate, const Outcome& outcome, int depth) {
    constexpr int kMostChanges = 6;
    if (outcome.faults.empty()) return finish(candidate, outcome, depth);
    if (depth == kMostChanges) return std::nullopt;
    if (std::optional<Candidate> next = without_orphans(candidate, outcome, prover_))
      return follow(std::move(*next), nullptr, depth);
    const RealFault& fault = outcome.faults.front();
    // A library that is missing or stale is mended without another release of anything.
    const bool is_of_surroundings =
        fault.cause == Cause::kLibraryMissing || fault.cause == Cause::kLibraryConflict ||
        fault.package != fault.root || fault.cause == Cause::kCompilerTooOld;
    std::optional<Cure> cure;
    if (is_of_surroundings) cure = by_advice(candidate, fault, depth);
    // The project is mended even so, and the report names what is left.
    if (!cure && depth > 0 && fault.is_of_machine) return finish(candidate, outcome, depth);
    if (!cure && !candidate.moved.contains(fault.root))
      cure = by_tables(candidate, outcome, fault, depth);
    if (!cure && !is_of_surroundings) cure = by_advice(candidate, fault, depth);
    // torch pins NVIDIA's libraries, so none of them can move without it.
    const bool is_pinned =
        fault.root == "torch" && prover_.knowledge().software().is_supplier(fault.package);
    if (!cure && fault.package != fault.root && !is_pinned)
      cure = by_releases(candidate, outcome, fault, fault.package, depth);
    if (!cure) cure = by_releases(candidate, outcome, fault, fault.root, depth);
    if (!cure && depth > 0) prover_.note_obstacle(fault.summary);
    return cure;
  }

  std::optional<Cure> finish(const Candidate& candidate, const Outcome& outcome, int depth) {
    if (std::optional<Candidate> next = with_old_numpy(candidate, outcome, prover_))
      return follow(std::move(*next), nullptr, depth);
    std::optional<Candidate> written = with_pins_written(candidate, outcome, prover_);
    std::optional<Outcome> proven = written ? prover_.confirm(*written) : std::nullopt;
    if (!proven || !std::ranges::all_of(proven->faults, &RealFault::is_of_machine))
      return std::nullopt;
    Plan& plan = written->plan;
    const Resolution& resolution = proven->set().resolution;
    if (resolution.python != prover_.present().set().resolution.python &&
        declaration_on_trial(proven->project).python.parts.empty()) {
      plan.steps.emplace_back(Manual{"install it with Python " + resolution.python.str()});
      plan.size = {PlanSize::Scale::kLarge, "another Python"};
    }
    Texts libraries;
    std::ranges::set_difference(proven->set().left_to_user, prover_.present().set().left_to_user,
                                std::back_inserter(libraries));
    if (!libraries.empty())
      plan.risks.push_back("it needs " + join_at_most(libraries, 3) + " on the machine");
    if (!plan.size)
      plan.size = {PlanSize::Scale::kMedium, "other releases of what does not go together"};
    plan.proof = rests_on_tables(resolution, plan) ? Proof::kExpected : Proof::kVerified;
    return Cure{std::move(*written), std::move(*proven)};
  }

  std::optional<Cure> by_advice(const Candidate& candidate, const RealFault& fault, int depth) {
    for (const Plan& advice : fault.fixes) {
      std::optional<Candidate> next = with_advice(candidate, advice, fault, prover_.knowledge());
      if (!next) continue;
      const subjects::TrialOptions& old = candidate.project.options.trial;
      const subjects::TrialOptions& fresh = next->project.options.trial;
      // Installing a library may leave it where the loader does not look, which is the same fault.
      const bool is_new = old.limits != fresh.limits || old.variables != fresh.variables ||
                          old.renewed != fresh.renewed;
      if (std::optional<Cure> cure =
              is_new ? follow(std::move(*next), nullptr, depth + 1) : std::nullopt)
        return cure;
    }
    return std::nullopt;
  }

  std::optional<Cure> by_tables(const Candidate& candidate, const Outcome& outcome,
                                const RealFault& fault, int depth) {
    constexpr int kMostBuilds = 12;
    std::optional<Cure> cure;
    int tried = 0;
    try {
      for_each_table_change(candidate, outcome, fault, allows_other_index_, prover_,
                            [&](Candidate next) {
                              cure = follow(std::move(next), &fault, depth + 1);
                              return !cure && ++tried < kMostBuilds && !prover_.is_spent();
                            });
    } catch (const subjects::OverLimit& error) {
      prover_.note_obstacle(error.what());
    }
    return cure;
  }

  std::optional<Cure> by_releases(const Candidate& candidate, const Outcome& outcome,
                                  const RealFault& fault, const std::string& name, int depth) {
    const ResolvedRelease* present = outcome.set().release(name);
    if (present == nullptr || present->is_from_catalogue || candidate.moved.contains(name))
      return std::nullopt;
    Texts older;
    Texts newer;
    const std::vector<int> own = subjects::key_of_release(present->version);
    for (const std::string& version : prover_.releases_of(name, outcome)) {
      if (subjects::key_of_release(version) < own) older.insert(older.begin(), version);
      if (subjects::key_of_release(version) > own) newer.push_back(version);
    }
    if (!looks_older_first(fault)) std::swap(older, newer);
    for (Texts* versions : {&older, &newer}) {
      const auto with = [&](const std::string& version) {
        return with_release(candidate, outcome, name, version);
      };
      // Past the nearest, only the next few are worth reading. A short list is read to its end.
      constexpr std::size_t kShortList = 8;
      constexpr std::size_t kMostAfterNearest = 4;
      if (versions->size() > kShortList) {
        const std::optional<std::size_t> nearest = find_nearest_without(fault, with, *versions);
        versions->erase(
            versions->begin(),
            versions->begin() + static_cast<std::ptrdiff_t>(nearest.value_or(versions->size())));
        versions->resize(std::min(versions->size(), kMostAfterNearest));
      }
      for (const std::string& version : *versions) {
        if (std::optional<Cure> cure = follow(with(version), &fault, depth + 1)) return cure;
      }
    }
    return std::nullopt;
  }

  // Support for a GPU or a driver mostly ends at one release, so few have to be read to find it.
  // Releases that do not resolve are taken out of the list, and so are those that are seen to have
  // the fault.
  template <class With>
  std::optional<std::size_t> find_nearest_without(const RealFault& fault, const With& with,
                                                  Texts& versions) {
    std::size_t low = 0;
    std::optional<std::size_t> high;  // the nearest that is known to be without it
    constexpr int kMostDropped = 6;
    int dropped = 0;
    for (std::size_t step = 0; low < high.value_or(versions.size()) && !prover_.is_spent();) {
      const std::size_t at = high ? (low + *high) / 2 : std::min(low + step, versions.size() - 1);
      Candidate candidate = with(versions[at]);
      const std::optional<Outcome> outcome = prover_.attempt(candidate);
      if (outcome && !has_fault(*outcome, fault)) {
        high = at;
        continue;
      }
      versions.erase(versions.begin() + static_cast<std::ptrdiff_t>(at));
      if (high) --*high;
      if (outcome) low = at;
      if (!outcome && ++dropped == kMostDropped) break;
      step = 2 * step + 1;
    }
    return high;
  }

  Prover& prover_;
  bool allows_other_index_;
};

// vLLM pins its torch, and is compiled against the default build of that.
bool has_extension_of_own_torch(const Outcome& outcome, const Knowledge& knowledge) {
  const ResolvedRelease* torch = outcome.set().release("torch");
  return torch != nullptr && !torch->is_from_catalogue &&
         std::ranges::any_of(outcome.set().stack.components, [&](const Component& each) {
           const Requirement* pin = each.package ? each.package->requirement("torch") : nullptr;
           return pin != nullptr && pin->specifier.starts_with("==") && !each.binaries.empty() &&
                  knowledge.catalogue().lead_of(each.name).empty();
         });
}

std::optional<Cure> search_from(const Candidate& start, bool allows_other_index, Prover& prover) {
  prover.renew_budget();
  return ReleaseSearch(prover, allows_other_index).from(start);
}

// As a last resort, since every other package has to follow.
std::optional<Cure> search_with_newer_python(const Candidate& start, bool allows_other_index,
                                             Prover& prover) {
  constexpr int kNewestToTry = 12;
  const std::vector<int>& stated = declaration_on_trial(start.project).python.parts;
  if (stated.size() < 2 || !start.project.options.python.parts.empty()) return std::nullopt;
  prover.renew_budget();
  for (int minor = stated[1] + 1; minor <= kNewestToTry; ++minor) {
    std::optional<Candidate> next = with_python(start, {{3, minor}}, prover.knowledge());
    const RealFault& fault = prover.present().faults.front();
    std::optional<Cure> cure;
    // The present pins may have no wheels for that Python, so the framework moves at once.
    const auto take = [&](Candidate moved) {
      cure = ReleaseSearch(prover, allows_other_index).from(std::move(moved));
      return false;
    };
    if (next)
      for_each_table_change(*next, prover.present(), fault, allows_other_index, prover, take);
    if (cure) return cure;
  }
  return std::nullopt;
}

}  // namespace

bool rests_on_tables(const Resolution& resolution, const Plan& plan) {
  const auto installs_nothing = [](const Step& step) {
    return std::holds_alternative<EditArchList>(step) || std::holds_alternative<Manual>(step);
  };
  if (!plan.empty() && std::ranges::all_of(plan.steps, installs_nothing)) return false;
  return resolution.packages.empty() || plan.find<ChangeImage>() != nullptr ||
         std::ranges::any_of(resolution.packages, &ResolvedRelease::is_from_catalogue);
}

std::vector<Cure> find_cures(Prover& prover) {
  const Outcome& present = prover.present();
  Candidate start{present.project};
  start.project.options.trial.python = present.set().resolution.python;
  if (const subjects::BaseEnvironment* base = start.project.options.trial.base.get()) {
    for (const auto& [name, member] : base->members) {
      if (member.is_fixed) start.moved.insert(name);
    }
  }
  const bool starts_wide = !has_extension_of_own_torch(present, prover.knowledge());
  std::vector<Cure> cures;
  std::optional<Cure> first = search_from(start, starts_wide, prover);
  if (!first && !starts_wide) first = search_from(start, true, prover);
  const bool needs_newer_python = !first && !present.faults.empty() &&
                                  present.faults.front().package == present.faults.front().root;
  if (needs_newer_python) first = search_with_newer_python(start, true, prover);
  if (!first) return cures;
  cures.push_back(std::move(*first));
  const ResolvedRelease* torch = cures.front().outcome.set().release("torch");
  const ResolvedRelease* old = present.set().release("torch");
  if (!starts_wide || torch == nullptr || !torch->is_from_catalogue ||
      (old != nullptr && old->version == torch->version))
    return cures;
  const auto search = needs_newer_python ? search_with_newer_python : search_from;
  std::optional<Cure> own = search(start, false, prover);
  if (own && own->outcome.version_of("torch") != cures.front().outcome.version_of("torch"))
    cures.push_back(std::move(*own));
  const auto scale_of = [](const Cure& cure) {
    return cure.candidate.plan.size.value_or(PlanSize()).scale;
  };
  if (cures.size() > 1 && cures[1].candidate.plan.proof == Proof::kVerified &&
      scale_of(cures[1]) <= scale_of(cures[0]) && scale_of(cures[0]) != PlanSize::Scale::kLarge)
    std::swap(cures[0], cures[1]);
  return cures;
}

}  // namespace kernfit::remedy
