// The results of `check` as parts by targets, which the reports for CI and the web are made from.
#pragma once

#include <string>
#include <vector>

#include "model/cluster.h"

namespace kernfit::report {

struct Cell {
  Verdict verdict = Verdict::kNoGpuCode;
  std::vector<const Finding*> findings;
};

struct OverviewRow {
  std::string name;
  bool counts = true;
  std::vector<Cell> cells;  // one for each result
};

// The worst rows first. The machine has a row where it has findings of its own.
std::vector<OverviewRow> overview_of(const std::vector<Result>& results);

// The place that a CI system can point at. For a member of an archive, that is the archive.
Location in_checkout(const Location& where);

// A finding, with all the targets that it holds on.
struct SharedFinding {
  const Finding* finding = nullptr;
  std::vector<std::string> targets;

  // "error", "warning" or the argument, for which CI systems have different words.
  std::string_view level(std::string_view for_a_note) const;
  // Its evidence and fixes, a line each.
  std::string details() const;
};
std::vector<SharedFinding> distinct_findings(const std::vector<Result>& results);

std::string check_as_markdown(const CheckReport& report);
std::string check_as_annotations(const CheckReport& report);  // GitHub's workflow commands
std::string check_as_sarif(const CheckReport& report, const std::string& version);
std::string check_as_html(const CheckReport& report, const std::string& title);

}  // namespace kernfit::report
