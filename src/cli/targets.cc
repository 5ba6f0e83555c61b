// The targets that a command is about.
#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "remedy/search.h"
#include "rules/host/driver_findings.h"
#include "rules/host/host_report.h"
#include "rules/judge.h"
#include "targets/clusters/cluster.h"
#include "targets/named_target.h"

namespace kernfit::cli {

namespace {

// A GPU that came after the promised driver is promised from its own first.
Target with_possible_driver(Target target, const Knowledge& knowledge) {
  const rules::Machine machine(target, knowledge);
  const std::optional<Finding> fault = rules::judge_driver_for_gpu(machine);
  const std::vector<Driver> drivers = machine.possible_drivers();
  if (!fault || fault->verdict != Verdict::kFails || drivers.empty() ||
      drivers.front().cuda < machine.driver().cuda)
    return target;
  target.driver_cuda = drivers.front().cuda;
  if (drivers.front().version)
    target.driver = DriverVersion::whole_branch(drivers.front().version->branch());
  return target;
}

}  // namespace

ChosenTargets choose_targets(const Invocation& invocation) {
  const Options& options = invocation.options;
  // A slip in the options shows before any long reading.
  complete_target({}, {}, invocation);
  ChosenTargets chosen;
  if (!options.inventories.empty())
    chosen.groups = targets::read_inventories(options.inventories, invocation.knowledge);
  for (const NodeGroup& group : chosen.groups) chosen.targets.push_back(group.target);
  for (const std::string& name : options.gpus)
    chosen.targets.push_back(targets::read_gpu_option(name, invocation.knowledge));
  if (chosen.targets.empty() && invocation.gate && !options.here) {
    for (const Target& target : invocation.gate->targets)
      chosen.targets.push_back(with_possible_driver(target, invocation.knowledge));
  }
  if (!chosen.targets.empty()) return chosen;

  chosen = {rules::judge_host(read_this_host(invocation), invocation.knowledge), {}};
  // The mask is a finding; the GPUs behind it are still the ones that the user means.
  if (chosen.targets.empty()) chosen.targets = chosen.hidden;
  // The question is then about another driver than the one that is at fault.
  if (invocation.options.driver && !chosen.targets.empty()) chosen.findings.clear();
  return chosen;
}

void require_targets(const HostReport& chosen) {
  const auto is_known = [](const Target& target) { return target.capability.has_value(); };
  if (chosen.targets.empty() || !std::ranges::all_of(chosen.targets, is_known))
    throw NoTarget("no NVIDIA GPU was identified here: name one, as with --gpu \"RTX 4090\"");
}

Target complete_target(Target target, const Stack& stack, const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.platform)
    target.platform = targets::read_platform_for(target.platform, *options.platform);
  if (!target.platform) target.platform = stack.platform();
  if (options.driver) targets::apply_driver_option(*options.driver, invocation.knowledge, target);
  target.jit = targets::read_jit_switches(invocation.environment);
  return target;
}

std::vector<Target> complete_targets(std::vector<Target> targets, const Stack& stack,
                                     const Invocation& invocation) {
  for (Target& target : targets) target = complete_target(target, stack, invocation);
  return targets;
}

std::vector<Result> judge_targets(const Stack& stack, const std::vector<Target>& targets,
                                  const ChosenTargets& chosen, const Knowledge& knowledge) {
  std::vector<Result> results;
  for (Target target : targets) {
    for (const Target& other : targets) {
      if (other.capability && other.capability != target.capability)
        target.alongside.push_back(other);
    }
    const NodeGroup* group =
        results.size() < chosen.groups.size() ? &chosen.groups[results.size()] : nullptr;
    results.push_back(rules::judge(
        stack, target, group != nullptr ? group->findings : chosen.findings, knowledge));
    if (group != nullptr) results.back().nodes = group->nodes;
  }
  return results;
}

bool fails_everywhere(const std::vector<Result>& results) {
  return std::ranges::all_of(results,
                             [](const Result& each) { return each.verdict == Verdict::kFails; });
}

void add_project_fixes(const Subjects& subjects, const std::vector<Target>& targets,
                       const std::vector<Finding*>& findings, const Knowledge& knowledge) {
  const auto is_fault = [](const Finding* each) {
    return !each->declaration.empty() && each->verdict < Verdict::kJit;
  };
  const auto is_known = [](const Target& target) { return target.capability.has_value(); };
  if (std::ranges::none_of(findings, is_fault) || !std::ranges::all_of(targets, is_known)) return;
  for (const subjects::Project& project : subjects.projects) {
    const remedy::Plan plan = remedy::plan_fix(project, targets, knowledge);
    const Finding* made = find_first(
        plan.remedies, [](const Finding& each) { return each.verdict == Verdict::kRuns; });
    for (Finding* finding : findings) {
      const bool is_own = finding->where.starts_with(
          project.sources.shown("x").substr(0, project.sources.shown("x").size() - 1));
      if (!is_fault(finding) || !is_own || finding->cause == Cause::kNotChecked ||
          finding->cause == Cause::kOtherPlatform)
        continue;
      const auto counts = [&](const subjects::Declaration& each) {
        return each.counts && each.path == finding->part;
      };
      if (std::ranges::none_of(project.declarations, counts)) continue;
      const Finding* remedy = find_first(plan.remedies, [&](const Finding& each) {
        return each.declaration == finding->declaration && each.part == finding->part;
      });
      // Without a remedy of its own, it went with another's.
      if (remedy == nullptr) remedy = made;
      if (remedy == nullptr) continue;
      finding->fixes = remedy->fixes;
      if (remedy->verdict == Verdict::kRuns)
        finding->fixes.front() += "\n(kernfit fix shows the diff, and --write makes it)";
    }
  }
}

}  // namespace kernfit::cli
