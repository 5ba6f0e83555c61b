#include <algorithm>

#include "cli/commands.h"
#include "engine/verify.h"
#include "report/json_report.h"
#include "report/run_report.h"
#include "report/text_report.h"

namespace kernfit::cli {

int run_verify(const Invocation& invocation) {
  const Options& options = invocation.options;
  const auto [verifications, host_findings] =
      engine::verify({options.subjects, options.verify_timeout}, invocation.context);
  if (options.json) {
    print(report::verification_as_json(verifications, host_findings));
  } else if (verifications.empty()) {
    print("No usable NVIDIA GPU was found here, so nothing was verified.\n" +
          report::findings_as_text(host_findings, invocation.style));
  } else {
    print(report::verification_as_text(verifications, invocation.style));
  }
  if (verifications.empty()) return kExitUnknown;
  return exit_code_for(
      std::ranges::min_element(verifications, {}, &Verification::verdict)->verdict);
}

}  // namespace kernfit::cli
