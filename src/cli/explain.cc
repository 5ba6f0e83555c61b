#include "engine/explain.h"
#include "cli/commands.h"
#include "report/explanation_report.h"
#include "report/json_report.h"

namespace kernfit::cli {
namespace {

report::PrivateNames private_names(const Observations& seen, const os::Environment& environment) {
  report::PrivateNames names{seen.user_names, seen.host_names};
  if (const std::optional<std::string> user = environment.get("USER")) names.users.insert(*user);
  return names;
}

}  // namespace

int run_explain(const Invocation& invocation) {
  const Options& options = invocation.options;
  const auto [explanation, seen, no_log] =
      engine::explain({options.log, options.subjects, options.targets}, invocation.context);
  if (!options.report.empty())
    save_report(open_report(options), report::explanation_as_json(explanation, seen, no_log),
                options);
  if (options.json) {
    print(report::explanation_as_json(explanation, seen, no_log));
  } else if (options.format == "markdown") {
    print(report::explanation_as_markdown(explanation, seen, no_log,
                                          private_names(seen, invocation.context.environment)));
  } else {
    print(report::explanation_as_text(explanation, seen, no_log, invocation.style));
  }
  const bool has_cause =
      !explanation.findings.empty() && explanation.findings.front().cause != Cause::kNotChecked;
  return has_cause ? kExitFine : kExitUnknown;
}

}  // namespace kernfit::cli
