// The text of `diff`, and of a cluster's nodes.
#include <fmt/format.h>

#include "base/text.h"
#include "model/gpu_code.h"
#include "report/text_report.h"

namespace kernfit::report {
namespace {

std::string support_of(const Result& result) {
  std::string text(name_of(result.verdict));
  if (result.oldest_driver && result.verdict >= Verdict::kJit)
    text += " from " + result.oldest_driver->str();
  if (result.verdict < Verdict::kJit && !result.findings.empty())
    text += ": " + escape(result.findings.front().summary);
  return text;
}

}  // namespace

std::string changes_as_text(const std::vector<SupportChange>& changes, const TextStyle& style) {
  if (changes.empty()) return "No GPU is lost or gained, and none needs a newer driver.\n";
  std::vector<std::vector<std::string>> rows = {
      {"Change", "Arch", "For example", "Before", "After"}};
  for (const SupportChange& change : changes) {
    const Verdict colour = change.is_loss() ? Verdict::kFails : Verdict::kUnknown;
    rows.push_back(
        {style.paint(change.kind == SupportChange::Kind::kGained ? Verdict::kRuns : colour,
                     name_of(change.kind)),
         sm_name(change.after.result.target.capability.value()), escape(change.after.examples),
         change.before.verdict >= Verdict::kJit ? support_of(change.before)
                                                : std::string(name_of(change.before.verdict)),
         support_of(change.after.result)});
  }
  return format_table(rows, "");
}

std::string selection_as_text(const Selection& selection) {
  const std::size_t all = selection.able.size() + selection.unable.size();
  std::string text =
      fmt::format("\n{} of {} can run it{}\n", selection.able.size(), counted(all, "GPU node"),
                  selection.able.empty() || selection.unable.empty()
                      ? ""
                      : ": " + escape(abridged_host_list(selection.able)));
  // These are pasted as they stand, and a node or a label may well have "key" in its name.
  if (!selection.slurm_option.empty())
    text += "\nWith Slurm:\n  " + escape_symbol(selection.slurm_option) + "\n";
  if (selection.node_affinity.empty()) return text;
  text += "\nWith Kubernetes, in the pod's spec:\n";
  for (const std::string_view line : split(trim(selection.node_affinity), '\n'))
    text += "  " + escape_symbol(line) + "\n";
  return text;
}

std::string abridged_host_list(const std::vector<std::string>& nodes) {
  constexpr std::size_t kLongest = 200;
  const std::string list = as_host_list(nodes);
  return list.size() <= kLongest
             ? list
             : list.substr(0, list.rfind(',', kLongest)) + ",... (--json lists all)";
}

}  // namespace kernfit::report
