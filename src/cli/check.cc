#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "report/json_report.h"
#include "report/overview.h"
#include "report/text_report.h"
#include "rules/host/selection.h"
#include "subjects/binaries/archive_volume.h"
#include "subjects/container/image_name.h"

namespace kernfit::cli {
namespace {

int show_matrix_instead(Stack& stack, const std::vector<Finding>& host_findings,
                        const Invocation& invocation) {
  const std::vector<MatrixRow> rows = build_matrix(stack, invocation);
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
    print(format_matrix(rows, invocation));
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
  if (finish_listing(stack) == kExitBadInput) return kExitBadInput;
  return options.strict ? kExitFails : kExitUnknown;
}

std::string title_of(const Options& options) {
  Texts names;
  for (const std::string& subject : options.subjects) {
    const std::optional<subjects::ImageName> image = subjects::recognise_image(subject);
    names.push_back(image ? image->shown : subjects::shown_subject(subject));
  }
  return names.empty() ? "The Python environment" : join_at_most(names, 3);
}

std::string format_report(const CheckReport& report, const Invocation& invocation) {
  const std::string& format = invocation.options.format;
  if (invocation.options.json) return report::check_as_json(report);
  if (format == "sarif") return report::check_as_sarif(report, KERNFIT_VERSION);
  if (format == "github") return report::check_as_annotations(report);
  if (format == "markdown") return report::check_as_markdown(report);
  if (format == "html") return report::check_as_html(report, title_of(invocation.options));
  return report::check_as_text(report.results, invocation.style) +
         (report.selection ? report::selection_as_text(*report.selection) : "");
}

int deliver(const CheckReport& report, const std::string& shown, const Stack& stack,
            const Options& options) {
  if (!options.report.empty())
    save_report(open_report(options), report::check_as_json(report), options);
  print(shown);
  if (report_unreadable_subjects(stack)) return kExitBadInput;
  if (options.preflight) return fails_everywhere(report.results) ? kExitFails : kExitFine;
  if (options.strict) return report.verdict() == Verdict::kRuns ? kExitFine : kExitFails;
  return exit_code_for(report.verdict());
}

// A program that is about to start has no use for the matrix: the lack of a GPU is its answer.
int preflight_without_gpu(const Stack& stack, const ChosenTargets& chosen,
                          const Invocation& invocation) {
  const Options& options = invocation.options;
  CheckReport report{judge_targets(stack, {Target()}, chosen, invocation.knowledge), std::nullopt};
  std::vector<Finding>& findings = report.results.front().findings;
  std::erase_if(findings,
                [](const Finding& each) { return each.cause == Cause::kNewerThanTables; });
  const bool is_plain = !options.json && options.format == "text" && !findings.empty();
  return deliver(report,
                 is_plain ? "No usable NVIDIA GPU was found here.\n" +
                                report::findings_as_text(findings, invocation.style)
                          : format_report(report, invocation),
                 stack, options);
}

}  // namespace

std::string format_matrix(const std::vector<MatrixRow>& rows, const Invocation& invocation) {
  if (invocation.options.json) return report::matrix_as_json(rows);
  if (invocation.options.format == "text") return report::matrix_as_text(rows, invocation.style);
  CheckReport report;
  for (const MatrixRow& row : rows) report.results.push_back(row.result);
  return format_report(report, invocation);
}

int run_check(const Invocation& invocation) {
  const Options& options = invocation.options;
  const ChosenTargets chosen = choose_targets(invocation);
  Subjects subjects = read_with_projects(invocation, formats::Depth::kVerdict, chosen.targets);
  Stack& stack = subjects.stack;
  if (is_lost(stack)) return finish_listing(stack);
  if (chosen.targets.empty() && options.preflight)
    return preflight_without_gpu(stack, chosen, invocation);
  if (chosen.targets.empty()) return show_matrix_instead(stack, chosen.findings, invocation);

  const std::vector<Target> targets = complete_targets(chosen.targets, stack, invocation);
  std::vector<Result> results = judge_targets(stack, targets, chosen, invocation.knowledge);
  if (const std::set<std::string> paths = files_with_unnamed_kernels(results); !paths.empty()) {
    name_kernels(stack, paths, invocation);
    results = judge_targets(stack, targets, chosen, invocation.knowledge);
  }
  std::vector<Finding*> findings;
  for (Result& result : results) {
    for (Finding& finding : result.findings) findings.push_back(&finding);
  }
  add_project_fixes(subjects, targets, findings, invocation.knowledge);
  CheckReport report{results, std::nullopt};
  if (!chosen.groups.empty()) report.selection = rules::select_nodes(chosen.groups, results);
  return deliver(report, format_report(report, invocation), stack, options);
}

}  // namespace kernfit::cli
