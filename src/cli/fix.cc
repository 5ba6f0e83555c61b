#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "remedy/environment_fix.h"
#include "remedy/output/diff.h"
#include "remedy/output/write.h"
#include "remedy/search.h"
#include "report/fix_report.h"
#include "report/json_report.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

void add_doubts(const std::vector<Finding>& doubts, Result& result) {
  result.findings.insert(result.findings.end(), doubts.begin(), doubts.end());
  result.verdict = worst_verdict(result.findings, result.verdict);
  sort_findings(result.findings);
}

}  // namespace

int run_fix(const Invocation& invocation) {
  const Options& options = invocation.options;
  const ChosenTargets chosen = choose_targets(invocation);
  require_targets(chosen);
  Subjects subjects = read_with_projects(invocation, formats::Depth::kVerdict, chosen.targets);
  if (report_unreadable_subjects(subjects.stack)) return kExitBadInput;
  const std::vector<Target> targets = complete_targets(chosen.targets, subjects.stack, invocation);

  FixReport report;
  std::vector<Finding> doubts;
  if (!subjects.projects.empty()) {
    subjects::Project& project = subjects.projects.front();
    remedy::Plan plan = remedy::plan_fix(project, targets, invocation.knowledge);
    report.diff = remedy::unified_diff(project.sources, plan.project.sources);
    if (options.write) remedy::write_edits(project.sources, plan.project.sources);
    report.remedies = std::move(plan.remedies);
    report.commands = std::move(plan.commands);
    doubts = std::move(plan.doubts);
    project.sources = plan.project.sources;
    subjects::read_again(project, invocation.knowledge);
    subjects.join_projects(invocation.knowledge);
  } else if (options.write) {
    throw UsageError(
        "--write edits a project's files. An environment's commands are printed, never run");
  }
  report.results = judge_targets(subjects.stack, targets, chosen, invocation.knowledge);
  remedy::EnvironmentPlan installed = remedy::plan_commands(report.results);
  report.remedies.insert(report.remedies.end(), installed.remedies.begin(),
                         installed.remedies.end());
  report.commands.insert(report.commands.end(), installed.commands.begin(),
                         installed.commands.end());
  report.is_written = options.write;
  if (!doubts.empty()) {
    for (Result& result : report.results) add_doubts(doubts, result);
  }

  // A patch must keep its bytes, unless a terminal is to show it.
  if (!options.json && ::isatty(STDOUT_FILENO) != 0)
    report.diff =
        report::escape_lines(replace_all(replace_all(report.diff, "\r\n", "\n"), "\t", "    "), "");
  print(options.json ? report::fix_as_json(report) : report::fix_as_text(report, invocation.style));
  Verdict worst = Verdict::kRuns;
  for (const Result& result : report.results) worst = std::min(worst, result.verdict);
  return exit_code_for(worst);
}

}  // namespace kernfit::cli
