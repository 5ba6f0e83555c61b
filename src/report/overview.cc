#include "report/overview.h"

#include <algorithm>

#include "base/text.h"
#include "remedy/render/sentences.h"
#include "report/terminal.h"
#include "report/wording.h"

namespace kernfit::report {
namespace {

bool is_about(const Finding& finding, const Part& part) {
  return finding.component == part.name || (part.is_declaration && finding.part == part.name);
}

Verdict worst_of(const OverviewRow& row) {
  return std::ranges::min(row.cells, {}, &Cell::verdict).verdict;
}

}  // namespace

std::vector<OverviewRow> overview_of(const std::vector<Result>& results) {
  std::vector<OverviewRow> rows;
  std::map<std::pair<std::string, std::size_t>, std::size_t> index;  // two parts may share a name
  OverviewRow machine{"The machine", true, std::vector<Cell>(results.size(), {Verdict::kRuns, {}})};
  for (std::size_t column = 0; column < results.size(); ++column) {
    const Result& result = results[column];
    std::map<std::string, std::size_t> times_met;
    for (const Part& part : result.parts) {
      const auto [entry, is_new] =
          index.try_emplace({part.name, times_met[part.name]++}, rows.size());
      if (is_new) rows.push_back({part_name(part), part.counts, std::vector<Cell>(results.size())});
      Cell& cell = rows[entry->second].cells[column];
      cell.verdict = part.verdict;
      for (const Finding& finding : result.findings) {
        if (is_about(finding, part)) cell.findings.push_back(&finding);
      }
    }
    for (const Finding& finding : result.findings) {
      if (std::ranges::any_of(result.parts,
                              [&](const Part& part) { return is_about(finding, part); }))
        continue;
      machine.cells[column].findings.push_back(&finding);
      machine.cells[column].verdict = std::min(machine.cells[column].verdict, finding.verdict);
    }
  }
  std::ranges::stable_sort(
      rows, {}, [](const OverviewRow& row) { return std::pair(!row.counts, worst_of(row)); });
  if (std::ranges::any_of(machine.cells, [](const Cell& cell) { return !cell.findings.empty(); }))
    rows.insert(rows.begin(), machine);
  return rows;
}

Location in_checkout(const Location& where) {
  const std::size_t member = where.path.find("!/");
  return member == std::string::npos ? where : where.path.substr(0, member);
}

std::string_view SharedFinding::level(std::string_view for_a_note) const {
  if (finding->verdict <= Verdict::kPartial) return "error";
  return finding->verdict == Verdict::kUnknown ? "warning" : for_a_note;
}

std::string SharedFinding::details() const {
  std::vector<std::string> lines = {"on: " + escape(join(targets, "; "))};
  if (!finding->where.empty()) lines.push_back("file: " + escape(finding->where.str()));
  for (const Evidence& evidence : finding->evidence)
    lines.push_back(escape(evidence.label + ": " + evidence.text));
  if (!finding->missing_kernels.empty())
    lines.push_back("lacks: " + escape(some_missing_kernels(*finding)));
  for (const Plan& fix : finding->fixes)
    lines.push_back((&fix == finding->fixes.data() ? "fix: " : "or: ") +
                    escape_lines(remedy::describe_plan(fix).text, "  "));
  return join(lines, "\n");
}

std::vector<SharedFinding> distinct_findings(const std::vector<Result>& results) {
  std::vector<SharedFinding> all;
  std::map<std::string, std::size_t> index;
  for (const Result& result : results) {
    for (const Finding& finding : result.findings) {
      const std::string key = join({std::string(name_of(finding.verdict)), finding.summary,
                                    SharedFinding{&finding, {}}.details()},
                                   "\n");
      const auto [entry, is_new] = index.try_emplace(key, all.size());
      if (is_new) all.push_back({&finding, {}});
      all[entry->second].targets.push_back(describe_target(result));
    }
  }
  std::ranges::stable_sort(all, {},
                           [](const SharedFinding& each) { return each.finding->verdict; });
  return all;
}

}  // namespace kernfit::report
