#include <algorithm>

#include "cli/commands.h"
#include "readers/named_target.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/host_report.h"
#include "rules/judge.h"

namespace kernfit {
namespace {

int show_matrix_instead(Stack& stack, const std::vector<Finding>& host_findings,
                        const Invocation& invocation) {
  const std::vector<MatrixRow> rows = build_matrix(stack, invocation);
  if (invocation.options.json) {
    print(untargeted_check_as_json(rows, host_findings));
  } else {
    std::string reason = "No NVIDIA GPU was found here";
    if (!host_findings.empty()) reason += " (" + escape(host_findings.front().summary) + ")";
    print(reason + ". This is where it would run:\n\n" + matrix_as_text(rows, invocation.style) +
          "\nName a GPU to get a verdict and a fix: add --gpu \"RTX 4090\", and perhaps --driver "
          "535.\n");
  }
  if (finish_listing(stack) == kExitBadInput) return kExitBadInput;
  return invocation.options.strict ? kExitFails : kExitUnknown;
}

HostReport choose_targets(const Invocation& invocation) {
  HostReport chosen;
  for (const std::string& name : invocation.options.gpus) {
    chosen.targets.push_back(read_gpu_option(name, invocation.knowledge));
  }
  if (!chosen.targets.empty()) return chosen;

  chosen = judge_host(read_this_host(invocation), invocation.knowledge);
  // The mask is a finding; the GPUs behind it are still the ones that the user means.
  if (chosen.targets.empty()) chosen.targets = chosen.hidden;
  // The question is then about another driver than the one that is at fault.
  if (invocation.options.driver && !chosen.targets.empty()) chosen.findings.clear();
  return chosen;
}

}  // namespace

int run_check(const Invocation& invocation) {
  const Options& options = invocation.options;
  // A slip in the options shows before any long reading.
  complete_target({}, {}, invocation);
  HostReport chosen = choose_targets(invocation);

  Stack stack = read_stack(invocation, Depth::kVerdict);
  if (is_lost(stack)) return finish_listing(stack);
  if (chosen.targets.empty()) return show_matrix_instead(stack, chosen.findings, invocation);

  const auto judge_targets = [&] {
    std::vector<Result> results;
    for (const Target& target : chosen.targets) {
      results.push_back(judge(stack, complete_target(target, stack, invocation), chosen.findings,
                              invocation.knowledge));
    }
    return results;
  };
  std::vector<Result> results = judge_targets();
  if (const std::set<std::string> paths = files_with_unnamed_kernels(results); !paths.empty()) {
    name_kernels(stack, paths, invocation);
    results = judge_targets();
  }
  print(options.json ? check_as_json(results) : check_as_text(results, invocation.style));

  if (report_unreadable_subjects(stack)) return kExitBadInput;
  Verdict worst = Verdict::kNoGpuCode;
  for (const Result& result : results) worst = std::min(worst, result.verdict);
  if (options.strict) return worst == Verdict::kRuns ? kExitFine : kExitFails;
  return exit_code_for(worst);
}

}  // namespace kernfit
