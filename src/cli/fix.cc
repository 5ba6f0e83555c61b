#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "engine/fix.h"
#include "os/terminal.h"
#include "report/fix_report.h"
#include "report/json_report.h"

namespace kernfit::cli {

int run_fix(const Invocation& invocation) {
  const Options& options = invocation.options;
  FixReport report =
      engine::fix({options.subjects, options.targets, options.write}, invocation.context);
  // A patch must keep its bytes, unless a terminal is to show it.
  if (!options.json && os::Terminal(os::Stream::kOutput).is_interactive())
    report.diff =
        report::escape_lines(replace_all(replace_all(report.diff, "\r\n", "\n"), "\t", "    "), "");
  print(options.json ? report::fix_as_json(report) : report::fix_as_text(report, invocation.style));
  Verdict worst = Verdict::kRuns;
  for (const Result& result : report.results) worst = std::min(worst, result.verdict);
  return exit_code_for(worst);
}

}  // namespace kernfit::cli
