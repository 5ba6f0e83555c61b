// `check` and `matrix`, which share their formats.
#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "engine/check.h"
#include "engine/matrix.h"
#include "report/json_report.h"
#include "report/overview.h"
#include "report/text_report.h"

namespace kernfit::cli {
namespace {

using Named = std::vector<subjects::Subject>;

std::string title_of(const Named& subjects) {
  Texts names;
  for (const subjects::Subject& subject : subjects) names.push_back(subject.shown);
  return names.empty() ? "The Python environment" : join_at_most(names, 3);
}

std::string format_report(const CheckReport& report, const Named& subjects,
                          const Invocation& invocation) {
  const std::string& format = invocation.options.format;
  if (invocation.options.json) return report::check_as_json(report);
  if (format == "sarif") return report::check_as_sarif(report, KERNFIT_VERSION);
  if (format == "github") return report::check_as_annotations(report);
  if (format == "markdown") return report::check_as_markdown(report);
  if (format == "html") return report::check_as_html(report, title_of(subjects));
  return report::check_as_text(report.results, invocation.style) +
         (report.selection ? report::selection_as_text(*report.selection) : "");
}

std::string format_matrix(const std::vector<MatrixRow>& rows, const Named& subjects,
                          const Invocation& invocation) {
  if (invocation.options.json) return report::matrix_as_json(rows);
  if (invocation.options.format == "text") return report::matrix_as_text(rows, invocation.style);
  CheckReport report;
  for (const MatrixRow& row : rows) report.results.push_back(row.result);
  return format_report(report, subjects, invocation);
}

int print_untargeted(const engine::CheckAnswer& answer, const Invocation& invocation) {
  const auto& [rows, host_findings] = std::get<engine::UntargetedReport>(answer.report);
  const auto has_no_code = [](const MatrixRow& row) {
    return row.result.verdict == Verdict::kNoGpuCode;
  };
  const Options& options = invocation.options;
  if (!options.report.empty())
    save_report(open_report(options), report::untargeted_check_as_json(rows, host_findings),
                options);
  if (options.json) {
    print(report::untargeted_check_as_json(rows, host_findings));
  } else if (options.format != "text") {
    print(format_matrix(rows, answer.subjects, invocation));
  } else if (std::ranges::all_of(rows, has_no_code)) {
    print("No NVIDIA GPU was found here, and nothing that was checked is meant to use one.\n");
  } else {
    std::string reason = "No NVIDIA GPU was found here";
    if (!host_findings.empty())
      reason += " (" + report::escape(host_findings.front().summary) + ")";
    print(reason + ". This is where it would run:\n\n" +
          report::matrix_as_text(rows, invocation.style) +
          "\nName a GPU to get a verdict and a fix: add --gpu \"RTX 4090\", and perhaps --driver "
          "535.\n");
  }
  if (finish_listing(answer.unreadable) == kExitBadInput) return kExitBadInput;
  return options.strict ? kExitFails : kExitUnknown;
}

}  // namespace

int run_check(const Invocation& invocation) {
  const Options& options = invocation.options;
  const engine::CheckAnswer answer =
      engine::check({options.subjects, options.targets, options.preflight}, invocation.context);
  const CheckReport* report = std::get_if<CheckReport>(&answer.report);
  if (report == nullptr) return print_untargeted(answer, invocation);

  if (!options.report.empty())
    save_report(open_report(options), report::check_as_json(*report), options);
  const std::vector<Finding>& findings = report->results.front().findings;
  if (!answer.has_gpu && !options.json && options.format == "text" && !findings.empty()) {
    print("No usable NVIDIA GPU was found here.\n" +
          report::findings_as_text(findings, invocation.style));
  } else {
    print(format_report(*report, answer.subjects, invocation));
  }
  if (print_unreadable_subjects(answer.unreadable)) return kExitBadInput;
  if (options.preflight) return engine::fails_everywhere(report->results) ? kExitFails : kExitFine;
  if (options.strict) return report->verdict() == Verdict::kRuns ? kExitFine : kExitFails;
  return exit_code_for(report->verdict());
}

int run_matrix(const Invocation& invocation) {
  const Options& options = invocation.options;
  const engine::MatrixReport report =
      engine::matrix({options.subjects, options.targets}, invocation.context);
  print(format_matrix(report.rows, report.subjects, invocation));
  const int code = finish_listing(report.unreadable);
  return code == kExitFine && report.is_unchecked() ? kExitUnknown : code;
}

}  // namespace kernfit::cli
