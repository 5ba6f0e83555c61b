#include "rules/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "model/text.h"
#include "rules/advice.h"
#include "rules/compiler_findings.h"
#include "rules/device_links.h"
#include "rules/driver_findings.h"
#include "rules/file_findings.h"
#include "rules/framework_findings.h"
#include "rules/library_conflicts.h"
#include "rules/missing_libraries.h"
#include "rules/notes.h"

namespace kernfit {
namespace {

Finding unreadable_finding(const Unreadable& file) {
  Finding finding;
  finding.cause = Cause::kUnreadable;
  finding.verdict = file.matters ? Verdict::kUnknown : Verdict::kRuns;
  finding.component = file.name;
  finding.where = file.path;
  finding.summary =
      std::string(file_name(file.path.substr(0, file.path.find_last_not_of('/') + 1))) +
      " could not be read";
  finding.evidence = {{"why", file.reason}};
  finding.fixes = {"mend or remove it, and check again"};
  return finding;
}

Finding unidentified_gpu(const Target& target) {
  Finding finding;
  finding.cause = Cause::kNewerThanTables;
  finding.verdict = Verdict::kUnknown;
  finding.basis = Basis::kObserved;
  finding.summary = fmt::format("the compute capability of {} is not known", target.describe_gpu());
  finding.evidence = {{"why", "the driver did not tell it, and kernfit's tables lack this GPU"}};
  finding.fixes = {"name its capability, as in --gpu sm_120"};
  return finding;
}

// Julia fetches the newest toolkit that the driver allows when it first needs one.
Finding judge_download(const Trial& trial) {
  const Component& component = trial.component;
  std::optional<ToolkitVersion> chosen;
  for (const ToolkitVersion cuda : component.downloadable) {
    if (trial.machine.runs_programs_of(cuda) != Answer::kNo)
      chosen = std::max(chosen, std::optional(cuda));
  }
  const Architecture* architecture = trial.machine.architecture();
  const bool knows_gpu = chosen && architecture != nullptr && can_build_for(*architecture, *chosen);
  Finding finding =
      make_finding(Cause::kNotChecked, knows_gpu ? Verdict::kRuns : Verdict::kUnknown,
                   chosen ? fmt::format("{} has yet to download its CUDA {} libraries",
                                        component.str(), chosen->str())
                          : component.str() + " offers no CUDA version that this driver runs");
  finding.basis = Basis::kDeclared;
  if (chosen)
    finding.evidence.push_back(
        {"so", knows_gpu ? "the verdict goes by that toolkit's range of GPUs"
                         : "they cannot be read, and that toolkit does not list this GPU"});
  finding.fixes = {"use it once on that machine, and check again"};
  return finding;
}

// What is found first hides what only follows from it.
void drop_after_effects(std::vector<Finding>& findings) {
  const auto fails_with = [&](Cause cause) {
    return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
      return finding.cause == cause && finding.verdict == Verdict::kFails;
    });
  };
  const bool cannot_be_built = fails_with(Cause::kFeatureNeedsNewerGpu);
  const bool is_for_other_release = fails_with(Cause::kAbiMismatch);
  const bool fails = worst_verdict(findings, Verdict::kRuns) == Verdict::kFails;
  bool has_toolkit_mismatch = false;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.cause == Cause::kToolkitMismatch)
      return is_for_other_release || std::exchange(has_toolkit_mismatch, true);
    return (cannot_be_built && finding.cause == Cause::kNoCodeForGpu) ||
           (fails && finding.cause == Cause::kFeatureNeedsNewerGpu &&
            finding.verdict == Verdict::kRuns) ||
           (fails && finding.cause == Cause::kAbiMismatch && finding.verdict == Verdict::kUnknown);
  });
}

// `of_target` is the verdict on the target itself.
Part judge_component(const Trial& trial, Verdict of_target, std::vector<Finding>& all_findings) {
  const Component& component = trial.component;
  FileFindings files = judge_files(trial);
  std::vector<Finding> findings = std::move(files.findings);
  const auto add = [&](std::vector<Finding> more) {
    std::move(more.begin(), more.end(), std::back_inserter(findings));
  };
  const bool is_idle = is_idle_on_this_gpu(trial);
  add(judge_missing_libraries(trial));
  add(judge_library_conflicts(trial));
  add(judge_framework(trial));
  if (!is_idle) add(judge_compilers(trial));
  const bool awaits_download = files.counted.empty() && !component.downloadable.empty();
  if (awaits_download) findings.push_back(judge_download(trial));
  drop_after_effects(findings);

  bool needs_driver =
      awaits_download || (files.set_aside == Verdict::kNoGpuCode && uses_gpu(trial));
  for (const Binary* binary : files.counted) {
    // A file without kernels may still call the runtime, which a broken driver stops.
    const bool calls_runtime = binary->shared_runtime || has_role(*binary, ModuleRole::kRegistered);
    needs_driver =
        needs_driver || uses_gpu(*binary) || (calls_runtime && of_target < Verdict::kRuns);
  }
  const Verdict verdict = worst_verdict(findings, needs_driver ? of_target : Verdict::kNoGpuCode);
  if (!component.is_loaded) return {component.name, verdict, false, component.package};
  for (Finding& finding : findings) {
    finding.component = component.name;
    if (const Component* importer = trial.importer();
        importer != nullptr && !finding.evidence.empty()) {
      finding.evidence.insert(finding.evidence.begin(), {"used by", importer->str()});
    }
    all_findings.push_back(std::move(finding));
  }
  if (is_idle) return {component.name, Verdict::kFails, false, component.package};
  const bool counts = verdict != Verdict::kNoGpuCode || files.set_aside == Verdict::kNoGpuCode;
  return {component.name, counts ? verdict : files.set_aside, counts, component.package};
}

// Without a capability, only the target's own verdict can be passed on.
Part pass_on_verdict(const Component& component, Verdict of_target) {
  const bool needs_driver =
      component.framework || std::any_of(component.binaries.begin(), component.binaries.end(),
                                         [](const Binary& each) { return each.concerns_cuda(); });
  return {component.name, needs_driver ? of_target : Verdict::kNoGpuCode, component.is_loaded,
          component.package};
}

void list_what_is_used(const Trial& trial, Result& result) {
  const Component& component = trial.component;
  for (const LoadedLibrary& library : component.loading.libraries)
    result.libraries.push_back({component.name, library});
  for (const CompilerChoice* choice : compilers_used(trial)) {
    if (choice->copy) result.compilers.push_back({component.name, *choice});
  }
}

// `shared` are the findings about the target.
Result judge_parts(const Stack& stack, const Target& target, const Machine* machine,
                   const std::vector<Finding>& shared) {
  Result result;
  result.target = target;
  result.verdict = Verdict::kNoGpuCode;
  result.environment = stack.environment;
  const Verdict of_target = worst_verdict(shared, Verdict::kRuns);
  for (const Component& component : stack.components) {
    const Part& part =
        result.parts.emplace_back(machine != nullptr ? judge_component({component, stack, *machine},
                                                                       of_target, result.findings)
                                                     : pass_on_verdict(component, of_target));
    if (part.counts) result.verdict = std::min(result.verdict, part.verdict);
  }
  if (result.verdict != Verdict::kNoGpuCode) {
    result.findings.insert(result.findings.end(), shared.begin(), shared.end());
    result.verdict = worst_verdict(shared, result.verdict);
  }
  for (const Unreadable& file : stack.unreadable) {
    result.findings.push_back(unreadable_finding(file));
    if (!file.matters) continue;
    Part* part = find_first(
        result.parts, [&](const Part& each) { return each.package && each.name == file.name; });
    if (part == nullptr) part = &result.parts.emplace_back(Part{file.name});
    part->verdict = std::min(part->counts ? part->verdict : Verdict::kUnknown, Verdict::kUnknown);
    part->counts = true;
    result.verdict = std::min(result.verdict, Verdict::kUnknown);
  }
  sort_findings(result.findings);
  return result;
}

// The verdict of each part with this driver, or with the newest.
std::vector<Verdict> verdicts_with(const Stack& stack, Target target, const Driver* driver,
                                   const Knowledge& knowledge) {
  target.driver = driver != nullptr ? driver->version : std::nullopt;
  target.driver_cuda.reset();
  if (driver != nullptr && !driver->version) target.driver_cuda = driver->cuda;
  const Machine machine(target, knowledge);
  std::vector<Verdict> verdicts;
  for (const Part& part : judge_parts(stack, target, &machine, {}).parts) {
    if (part.counts) verdicts.push_back(part.verdict);
  }
  return verdicts;
}

// Newer drivers only ever do more, so the oldest that does as well as the newest is found by
// halving.
std::optional<Driver> oldest_driver(const Stack& stack, const Machine& machine) {
  const Knowledge& knowledge = machine.knowledge();
  const std::vector<Verdict> best = verdicts_with(stack, machine.target(), nullptr, knowledge);
  const auto has = [&](Verdict verdict) {
    return std::find(best.begin(), best.end(), verdict) != best.end();
  };
  const bool something_runs = has(Verdict::kRuns) || has(Verdict::kJit) || has(Verdict::kPartial);
  if (has(Verdict::kFails) || !something_runs || machine.architecture() == nullptr)
    return std::nullopt;
  const std::vector<Driver> drivers = machine.possible_drivers();
  const auto oldest =
      std::partition_point(drivers.begin(), drivers.end(), [&](const Driver& driver) {
        return verdicts_with(stack, machine.target(), &driver, knowledge) != best;
      });
  if (oldest == drivers.end()) return std::nullopt;
  // Where the whole branch will do, its number says enough.
  Driver driver = *oldest;
  if (driver.version && (oldest == drivers.begin() || std::prev(oldest)->cuda != driver.cuda)) {
    driver.version = DriverVersion::whole_branch(driver.version->branch());
  }
  return driver;
}

}  // namespace

Result judge(const Stack& stack, const Target& target, const std::vector<Finding>& host_findings,
             const Knowledge& knowledge) {
  std::vector<Finding> shared = host_findings;
  if (!target.capability) {
    shared.push_back(unidentified_gpu(target));
    return judge_parts(stack, target, nullptr, shared);
  }
  const Machine machine(target, knowledge);
  const bool already_said = std::any_of(shared.begin(), shared.end(), [](const Finding& finding) {
    return finding.cause == Cause::kDriverLacksGpu && finding.verdict == Verdict::kFails;
  });
  if (auto finding = judge_driver_for_gpu(machine); finding && !already_said)
    shared.push_back(*finding);

  Result result = judge_parts(stack, target, &machine, shared);
  for (Finding& note : notes_for(stack, machine)) result.findings.push_back(std::move(note));
  for (const Component& component : stack.components)
    list_what_is_used({component, stack, machine}, result);
  if (machine.driver_is_assumed()) result.assumed_driver = machine.driver();
  result.oldest_driver = oldest_driver(stack, machine);
  return result;
}

std::vector<MatrixRow> judge_matrix(const Stack& stack, const Target& common,
                                    const Knowledge& knowledge) {
  constexpr Capability kKepler{3, 0};
  const bool may_be_jetson = !common.platform || common.platform == Platform{"linux", "arm64"};
  std::vector<MatrixRow> rows;
  for (const Architecture& architecture : knowledge.architectures()) {
    if (architecture.capability < kKepler || (architecture.tegra && !may_be_jetson)) continue;
    Target target = common;
    target.capability = architecture.capability;
    rows.push_back(
        {architecture.generation, architecture.examples, judge(stack, target, {}, knowledge)});
  }
  return rows;
}

}  // namespace kernfit
