#include "cli/commands.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/host/host_report.h"

namespace kernfit::cli {

int run_host(const Invocation& invocation) {
  const Host host = read_this_host(invocation);
  const HostReport report = rules::judge_host(host, invocation.knowledge);
  print(invocation.options.json ? report::host_as_json(host, report)
                                : report::host_as_text(host, report, invocation.style));
  return exit_code_for(worst_verdict(report.findings, Verdict::kRuns));
}

}  // namespace kernfit::cli
