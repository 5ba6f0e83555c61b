#include "report/fix_report.h"

#include <fmt/format.h>

#include "model/text.h"
#include "report/text_report.h"

namespace kernfit {

std::string fix_as_text(const FixReport& report, const TextStyle& style) {
  if (report.remedies.empty()) return "Nothing to change.\n" + check_as_text(report.results, style);
  std::vector<Finding> remedies = report.remedies;
  for (Finding& remedy : remedies) remedy.verdict = Verdict::kFails;  // they are no notes
  std::string text = report.diff.empty() && report.commands.empty()
                         ? "kernfit has no fix that it can make for you.\n"
                         : "";
  if (text.empty()) {
    for (const Result& result : report.results)
      text += "After the fix: " + headline_of(result, style);
  }
  text += findings_as_text(remedies, style);
  if (!report.commands.empty()) {
    text += fmt::format("\n{}:\n  {}\n", report.diff.empty() ? "Run" : "Then run",
                        escape_lines(join(report.commands, "\n"), "  "));
  }
  if (report.diff.empty()) return text;
  return text +
         (report.is_written ? "\nThese changes have been written:\n\n"
                            : "\n--write makes these changes:\n\n") +
         report.diff;
}

}  // namespace kernfit
