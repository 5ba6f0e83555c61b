#include "engine/fix.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "remedy/environment_fix.h"
#include "remedy/output/diff.h"
#include "remedy/output/write.h"
#include "remedy/search.h"

namespace kernfit::engine {
namespace {

void add_doubts(const std::vector<Finding>& doubts, Result& result) {
  result.findings.insert(result.findings.end(), doubts.begin(), doubts.end());
  result.verdict = worst_verdict(result.findings, result.verdict);
  sort_findings(result.findings);
}

void copy_fixes(const remedy::ProjectFix& plan, Finding& finding) {
  const subjects::Project& project = plan.project;
  const auto counts = [&](const subjects::Declaration& each) {
    return each.counts && each.path == finding.part;
  };
  if (finding.cause == Cause::kNotChecked || finding.cause == Cause::kOtherPlatform ||
      !subjects::lies_in(project, finding.where.path) ||
      std::ranges::none_of(project.declarations, counts))
    return;
  const Finding* remedy = find_first(plan.remedies, [&](const Finding& each) {
    return each.declaration == finding.declaration && each.part == finding.part;
  });
  // A fault without an edit of its own was cured by the edit for another fault.
  if (remedy == nullptr)
    remedy = find_first(plan.remedies,
                        [](const Finding& each) { return each.verdict == Verdict::kRuns; });
  if (remedy == nullptr) return;
  finding.fixes = remedy->fixes;
  if (remedy->verdict != Verdict::kRuns) return;
  finding.fixes.front().remark += project.sources.is_archive()
                                      ? "\n(kernfit fix shows the diff)"
                                      : "\n(kernfit fix shows the diff, and --write makes it)";
}

// Why the edited project would not install what the original does. Empty if it would.
std::string loss_in(const Stack& before, const Stack& after) {
  for (const Component& each : after.components) {
    if (const auto* conflict = each.declared_as<DeclaredConflict>()) return conflict->reason;
  }
  if (!after.resolution) return "it does not resolve";
  for (const std::string& name : after.resolution->left_out) {
    if (std::ranges::count(before.resolution->left_out, name) == 0)
      return name + " would not resolve beside it";
  }
  return "";
}

// Candidates come from the catalogue. Where the real wheels were read, those say whether there is a
// fault, and whether the edit can be installed. If it can, `subjects` gets the edited project.
std::optional<remedy::ProjectFix> plan_edits(Subjects& subjects, const std::vector<Target>& targets,
                                             const std::vector<Result>& before,
                                             const Knowledge& knowledge) {
  const auto is_real = [&](const Finding& remedy) {
    return std::ranges::any_of(before, [&](const Result& result) {
      return std::ranges::any_of(result.findings, [&](const Finding& each) {
        return each.verdict < Verdict::kJit && each.cause != Cause::kNotChecked &&
               each.declaration == remedy.declaration;
      });
    });
  };
  remedy::ProjectFix plan =
      remedy::plan_fix(subjects.contents.projects.front(), targets, knowledge);
  const bool is_resolved = subjects.stack.resolution.has_value();
  if (is_resolved && std::ranges::none_of(plan.remedies, is_real)) return std::nullopt;

  subjects::Contents edited = subjects.contents;
  edited.projects.front().sources = plan.project.sources;
  subjects::read_again(edited.projects.front(), knowledge);
  Stack after = edited.as_stack(knowledge, &subjects.request);
  if (const std::string loss = is_resolved ? loss_in(subjects.stack, after) : ""; !loss.empty()) {
    std::erase_if(plan.remedies, [&](const Finding& each) { return !is_real(each); });
    for (Finding& remedy : plan.remedies) {
      remedy.verdict = Verdict::kFails;
      remedy.evidence = {{"no edit", "the first fix cannot be installed: " + loss}};
    }
    return remedy::ProjectFix{subjects.contents.projects.front(), std::move(plan.remedies), {}, {}};
  }
  subjects.contents = std::move(edited);
  subjects.stack = std::move(after);
  return plan;
}

}  // namespace

FixReport fix(const FixRequest& request, const Context& context) {
  const ChosenTargets chosen = choose_known_targets(request.targets, context);
  Subjects subjects = read_subjects(request.subjects, request.targets, context, chosen.targets);
  subjects.require_all_read();
  const std::vector<Target> targets =
      complete_targets(chosen.targets, subjects.stack, request.targets, context);

  FixReport report;
  std::vector<Finding> doubts;
  if (!subjects.contents.projects.empty() && !subjects.contents.projects.front().is_typed) {
    const subjects::Project& project = subjects.contents.projects.front();
    const subjects::Sources original = project.sources;
    report.is_writable = !project.sources.is_archive();
    if (request.writes && !report.is_writable)
      throw UsageError(project.sources.shown("") +
                       ": --write cannot edit files in an archive; unpack it, and fix that folder");
    const std::vector<Result> before =
        judge_targets(subjects.stack, targets, chosen, context.knowledge);
    if (std::optional<remedy::ProjectFix> plan =
            plan_edits(subjects, targets, before, context.knowledge)) {
      report.diff = remedy::unified_diff(original, plan->project.sources);
      if (request.writes) remedy::write_edits(original, plan->project.sources);
      report.remedies = std::move(plan->remedies);
      report.commands = std::move(plan->commands);
      doubts = std::move(plan->doubts);
    }
  } else if (request.writes) {
    throw UsageError(
        "--write edits a project's files. An environment's commands are printed, never run");
  }
  report.results = judge_targets(subjects.stack, targets, chosen, context.knowledge);
  remedy::EnvironmentPlan installed = remedy::plan_commands(report.results);
  report.remedies.insert(report.remedies.end(), installed.remedies.begin(),
                         installed.remedies.end());
  report.commands.insert(report.commands.end(), installed.commands.begin(),
                         installed.commands.end());
  report.is_written = request.writes;
  if (!doubts.empty()) {
    for (Result& result : report.results) add_doubts(doubts, result);
  }
  return report;
}

void add_project_fixes(const std::vector<subjects::Project>& projects,
                       const std::vector<Target>& targets, const std::vector<Finding*>& findings,
                       const Knowledge& knowledge) {
  const auto is_fault = [](const Finding* each) {
    return !each->declaration.empty() && each->verdict < Verdict::kJit;
  };
  const auto is_known = [](const Target& target) { return target.capability.has_value(); };
  if (std::ranges::none_of(findings, is_fault) || !std::ranges::all_of(targets, is_known)) return;
  for (const subjects::Project& project : projects) {
    if (project.is_typed) continue;
    const remedy::ProjectFix plan = remedy::plan_fix(project, targets, knowledge);
    for (Finding* finding : findings) {
      if (is_fault(finding)) copy_fixes(plan, *finding);
    }
  }
}

}  // namespace kernfit::engine
