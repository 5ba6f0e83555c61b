// Markdown for a comment or a job's summary, and GitHub's annotations.
#include <fmt/format.h>

#include "base/text.h"
#include "report/extent.h"
#include "report/markdown.h"
#include "report/overview.h"
#include "report/terminal.h"
#include "report/text_report.h"
#include "report/wording.h"

namespace kernfit::report {
namespace {

std::string emphasised(Verdict verdict) {
  return fmt::format("{0}{1}{0}", verdict < Verdict::kJit ? "**" : "", name_of(verdict));
}

std::string as_command_data(std::string_view text) {
  return replace_all(replace_all(text, "%", "%25"), "\n", "%0A");
}

std::string as_command_property(std::string_view text) {
  return replace_all(replace_all(as_command_data(escape(text)), ":", "%3A"), ",", "%2C");
}

}  // namespace

std::string check_as_markdown(const CheckReport& report) {
  std::string head = "| Part |";
  std::string rule = "|---|";
  std::string total = "| **In all** |";
  for (const Result& result : report.results) {
    head += " " + as_prose(describe_target(result)) +
            (result.nodes.empty() ? "" : ", " + counted(result.nodes.size(), "node")) + " |";
    rule += "---|";
    total += " " + emphasised(result.verdict) + " |";
  }
  std::string text = fmt::format("### kernfit check\n\n{}\n{}\n{}\n", head, rule, total);
  for (const OverviewRow& row : overview_of(report.results)) {
    text += fmt::format("| {}{} |", as_prose(row.name), row.counts ? "" : " (does not count)");
    for (const Cell& cell : row.cells) text += " " + emphasised(cell.verdict) + " |";
    text += "\n";
  }
  text += "\n";
  for (const SharedFinding& each : distinct_findings(report.results)) {
    text += fmt::format("#### {}{} (`{}`)\n\n{}",
                        each.finding->verdict == Verdict::kRuns ? "Note: " : "",
                        as_prose(each.finding->summary), name_of(each.finding->cause),
                        as_code_block(each.details()));
  }
  if (report.selection)
    text +=
        "#### Nodes\n\n" + as_code_block(std::string(trim(selection_as_text(*report.selection))));
  text.pop_back();
  return text;
}

std::string check_as_annotations(const CheckReport& report) {
  std::string text;
  for (const SharedFinding& each : distinct_findings(report.results)) {
    const Finding& finding = *each.finding;
    const auto [file, line] = in_checkout(finding.where);
    std::string place = file.empty() ? "" : "file=" + as_command_property(file) + ",";
    if (line > 0) place += fmt::format("line={},", line);
    text += fmt::format("::{} {}title={}::{}\n", each.level("notice"), place,
                        as_command_property(fmt::format("kernfit: {}", name_of(finding.cause))),
                        as_command_data(escape(finding.summary) + "\n" + each.details()));
  }
  for (const Result& result : report.results) {
    constexpr std::size_t kMostNames = 8;
    std::string line = fmt::format("{} on {}", name_of(result.verdict), describe_target(result));
    if (const std::vector<std::string> names = uncounted_parts(result); !names.empty())
      line += "; not counted: " + join_at_most(names, kMostNames);
    // A runner takes "##[" for a command anywhere in a line.
    text += replace_all(escape(line), "##[", "# #[") + "\n";
  }
  return text;
}

}  // namespace kernfit::report
