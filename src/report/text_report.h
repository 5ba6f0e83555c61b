// Results as text: the verdict first, then each cause with its evidence and its fix.
#pragma once

#include <string>
#include <vector>

#include "model/cluster.h"
#include "model/finding.h"
#include "model/host.h"
#include "report/terminal.h"

namespace kernfit::report {

std::string check_as_text(const std::vector<Result>& results, const TextStyle& style);
std::string matrix_as_text(const std::vector<MatrixRow>& rows, const TextStyle& style);
std::string host_as_text(const Host& host, const HostReport& report, const TextStyle& style);
// "RUNS on A100 (sm_80), driver 535", with its line end.
std::string headline_of(const Result& result, const TextStyle& style);
std::string findings_as_text(const std::vector<Finding>& findings, const TextStyle& style);

std::string changes_as_text(const std::vector<SupportChange>& changes, const TextStyle& style);
std::string selection_as_text(const Selection& selection);
std::string abridged_host_list(const std::vector<std::string>& nodes);

}  // namespace kernfit::report
