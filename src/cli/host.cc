#include "engine/host.h"
#include "cli/commands.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace kernfit::cli {

int run_host(const Invocation& invocation) {
  const auto [host, report] = engine::examine_host(invocation.context);
  print(invocation.options.json ? report::host_as_json(host, report)
                                : report::host_as_text(host, report, invocation.style));
  return exit_code_for(worst_verdict(report.findings, Verdict::kRuns));
}

}  // namespace kernfit::cli
