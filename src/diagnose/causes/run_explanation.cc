#include "diagnose/causes/run_explanation.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/explain.h"
#include "diagnose/causes/memory_history.h"
#include "diagnose/causes/ranking.h"
#include "rules/judge.h"
#include "rules/make_finding.h"

namespace kernfit::diagnose {
namespace {

std::set<std::string> loaded_names(const RunRecord& run) {
  std::set<std::string> names;
  for (const SeenProgram& program : run.programs) {
    for (const std::string& path : program.libraries) names.emplace(file_name(path));
    names.emplace(file_name(program.file));
  }
  return names;
}

bool has_used_gpu(const RunRecord& run) {
  return std::ranges::any_of(run.gpus, &GpuMemory::is_used);
}

// Whether the host ran out of memory. The command itself need not have been killed: a killed worker
// makes its parent fail with an error of its own.
bool host_ran_out(const RunRecord& run) {
  return run.oom_kills && run.oom_kills->count > 0 && run.ending.is_failure() &&
         (run.oom_kills->is_of_group || run.ending.was_killed());
}

Finding host_memory_finding(const RunRecord& run) {
  Finding finding = rules::make_finding(Cause::kOutOfMemory, Verdict::kFails,
                                        "the host's memory ran out, not the GPU's");
  finding.basis = Basis::kObserved;
  finding.evidence = {
      {"why", "while the command ran, the kernel killed " +
                  counted(run.oom_kills->count, "program") +
                  (run.oom_kills->is_of_group ? " in its control group" : " on this machine") +
                  " for want of memory"}};
  finding.fixes = {
      manual("use fewer data-loading workers, or hold less data in memory"),
      manual("ask for more: docker run --memory, sbatch --mem, or a pod's memory limit")};
  return finding;
}

bool has_fallen_back(const RunRecord& run, const Observations& seen) {
  return run.ending.exit_code == 0 && seen.has("cpu-fallback") && !has_used_gpu(run) &&
         !run.is_meant_for_cpu;
}

// The faults that `check` finds, for a program that failed without any message that the tables
// know.
std::vector<Finding> faults_of_subject(const Explanation& explanation, const DirectFacts& direct,
                                       const Knowledge& knowledge) {
  constexpr std::size_t kMostCauses = 3;
  if (direct.stack == nullptr) return {};
  const std::vector<Finding> of_host =
      direct.host != nullptr ? direct.host->findings : std::vector<Finding>();
  std::vector<Finding> findings =
      rules::judge(*direct.stack, explanation.target, of_host, knowledge).findings;
  std::erase_if(findings, [](const Finding& each) { return each.verdict > Verdict::kPartial; });
  findings.resize(std::min(findings.size(), kMostCauses));
  for (Finding& finding : findings)
    finding.evidence.push_back(
        Evidence::test("the output shows no GPU error that kernfit knows: mend this, and see"));
  return findings;
}

void add_memory(const GpuMemory& gpu, const RunRecord& run, const Observations& seen,
                RunExplanation& whole) {
  std::vector<Finding>& findings = whole.explanation.findings;
  const Assessment assessment = assess_memory(gpu, run, seen);
  whole.memory = gpu;
  Finding* own =
      find_first(findings, [](const Finding& each) { return each.cause == Cause::kOutOfMemory; });
  if (own == nullptr && findings.empty() && assessment.support >= Support::kLikely &&
      seen.has("gpu-error")) {
    own = &findings.emplace_back(
        rules::make_finding(Cause::kOutOfMemory, Verdict::kFails, "the GPU ran out of memory"));
    own->basis = Basis::kObserved;
    own->evidence = assessment.remarks;
    own->fixes = {manual("use a smaller batch, input or model")};
  }
  if (own == nullptr) {
    whole.memory_remark =
        (assessment.support < Support::kOpen ? "Memory was not the cause: " : "") +
        assessment.remarks.front().text;
    return;
  }
  if (whole.explanation.certain && assessment.support != Support::kConfirmed)
    std::erase_if(own->evidence,
                  [](const Evidence& each) { return each.kind == Evidence::Kind::kCertainty; });
  const std::string other = main_other_holder(gpu);
  if (!other.empty() || others_hold_little(gpu))
    std::erase_if(own->fixes, [](const Plan& fix) { return fix.find<StopOthers>() != nullptr; });
  if (!other.empty()) own->fixes.insert(own->fixes.begin(), plan_of(StopOthers{true, other}));
}

void mark_as_loaded(const RunRecord& run, Finding& finding) {
  if (finding.basis != Basis::kMeasured ||
      !loaded_names(run).contains(std::string(file_name(finding.where.path))))
    return;
  const auto test = std::ranges::find(finding.evidence, Evidence::Kind::kTest, &Evidence::kind);
  finding.evidence.insert(test, {"seen", "the command had this file loaded"});
}

}  // namespace

// In a container or under WSL, NVML cannot tell whose memory it is. So the memory must have stayed
// level too: a context alone takes more than this.
bool has_left_gpu_idle(const RunRecord& run, const Knowledge& knowledge) {
  constexpr int kLeastContextMib = 32;
  constexpr std::size_t kLeastSamples = 20;  // a second's
  const auto is_idle = [](const GpuMemory& gpu) {
    return !gpu.is_used && gpu.samples >= kLeastSamples &&
           gpu.peak_mib() - gpu.first.used_mib < kLeastContextMib;
  };
  if (run.ending.exit_code != 0 || run.is_meant_for_cpu || run.gpus.empty() ||
      !std::ranges::all_of(run.gpus, is_idle))
    return false;
  const std::set<std::string> names = loaded_names(run);
  return std::ranges::any_of(knowledge.messages().facts, [&](const FactRow& fact) {
    const auto shows_it = [&](const std::string& name) {
      return matches_any(fact.libraries, name);
    };
    return fact.clue == "gpu-program" && std::ranges::any_of(names, shows_it);
  });
}

bool deserves_explanation(const RunRecord& run, const Observations& seen,
                          const Knowledge& knowledge) {
  if (!run.ending.is_failure())
    return has_fallen_back(run, seen) || has_left_gpu_idle(run, knowledge);
  return host_ran_out(run) || find_lead(seen, knowledge) != nullptr || seen.has("gpu-error") ||
         !run.driver_log.empty() || !seen.has("python");
}

void assume_run(const RunRecord& run, const Knowledge& knowledge, Observations& seen) {
  seen.was_watched = true;
  const std::set<std::string> names = loaded_names(run);
  for (const FactRow& fact : knowledge.messages().facts) {
    const auto shows_it = [&](const std::string& name) {
      return matches_any(fact.libraries, name);
    };
    if (std::ranges::any_of(names, shows_it)) seen.clues.try_emplace(fact.clue);
  }
  if (const GpuMemory* gpu = gpu_in_question(run)) assume_memory(*gpu, seen);
}

void keep_what_was_loaded(const RunRecord& run, const Observations& seen, Stack& stack) {
  const std::set<std::string> names = loaded_names(run);
  // A file may be a link such as libfoo.so.1, while the process shows its target, libfoo.so.1.2.
  const auto was_seen = [&](const Binary& binary) {
    const std::string name(file_name(binary.path));
    const auto next = names.lower_bound(name);
    return next != names.end() && next->starts_with(name);
  };
  const auto was_loaded = [&](const Component& each) {
    return std::ranges::any_of(each.binaries, was_seen);
  };
  const bool saw_enough = std::ranges::any_of(
      stack.components, [&](const Component& each) { return each.package && was_loaded(each); });
  if (!saw_enough) return;
  std::erase_if(stack.components, [&](const Component& each) {
    const auto names_it = [&](const Occurrence& occurrence) {
      return normalise_name(occurrence.caller) == normalise_name(each.name) ||
             contains(occurrence.line.text, each.name);
    };
    return each.package && !each.binaries.empty() && each.brought_by.empty() && !was_loaded(each) &&
           std::ranges::none_of(seen.occurrences, names_it);
  });
  stack.unreadable.clear();
}

RunExplanation explain_run(const Observations& seen, DirectFacts direct,
                           const Knowledge& knowledge) {
  const RunRecord& run = *direct.run;
  // Whatever kernfit's own probe finds, the driver worked for the command.
  HostReport working;
  if (has_used_gpu(run)) direct.host = &working;
  RunExplanation whole;
  Explanation& explanation = whole.explanation = explain(seen, direct, knowledge);
  std::erase_if(explanation.missing, [](const MissingFact& each) {
    return each.name == "gpu" || each.name == "driver" || each.name == "memory";
  });
  if (host_ran_out(run) && (run.ending.was_killed() || explanation.findings.empty())) {
    explanation.findings = {host_memory_finding(run)};
    explanation.certain = run.ending.was_killed();
    explanation.missing.clear();
    return whole;
  }
  if (explanation.findings.empty())
    explanation.findings = faults_of_subject(explanation, direct, knowledge);
  for (Finding& finding : explanation.findings) mark_as_loaded(run, finding);
  const GpuMemory* gpu = gpu_in_question(run);
  if (gpu != nullptr && run.ending.is_failure()) add_memory(*gpu, run, seen, whole);
  return whole;
}

}  // namespace kernfit::diagnose
