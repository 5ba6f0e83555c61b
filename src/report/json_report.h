// Results as JSON. The keys are a public contract, declared in schema/: add, never change.
#pragma once

#include <string>
#include <vector>

#include "model/cause_help.h"
#include "model/cluster.h"
#include "model/explanation.h"
#include "model/finding.h"
#include "model/fix_report.h"
#include "model/host.h"
#include "model/stack.h"
#include "model/verification.h"

namespace kernfit::report {

std::string check_as_json(const CheckReport& report);
std::string changes_as_json(const std::vector<SupportChange>& changes);
std::string matrix_as_json(const std::vector<MatrixRow>& rows);
// For `check` with no GPU present or named. `host_findings` say why this machine gave none.
std::string untargeted_check_as_json(const std::vector<MatrixRow>& rows,
                                     const std::vector<Finding>& host_findings);
// `no_log` says why the input is not a log, if it is none.
std::string explanation_as_json(const Explanation& explanation, const Observations& seen,
                                const std::string& no_log);
// `run` is null if the command was not started.
std::string run_as_json(const RunRecord* run, const RunExplanation& whole,
                        const Observations& seen);
std::string verification_as_json(const std::vector<Verification>& verifications,
                                 const std::vector<Finding>& host_findings);
std::string fix_as_json(const FixReport& report);
std::string flags_as_json(const std::string& flags, const std::vector<CodeImage>& code);
std::string inventory_as_json(const Stack& stack, bool with_kernels);
std::string causes_as_json(const std::vector<CauseHelp>& causes);
std::string usage_as_json(const std::string& command, const std::string& usage);
std::string host_as_json(const Host& host, const HostReport& report);

}  // namespace kernfit::report
