#include "rules/code/library_limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/make_finding.h"

namespace kernfit::rules {
namespace {

Answer is(std::optional<bool> fact, bool wanted) {
  if (!fact) return Answer::kUnknown;
  return *fact == wanted ? Answer::kYes : Answer::kNo;
}

Answer applies(const LibraryLimit& limit, const LibraryVersion& version,
               std::optional<ToolkitVersion> cuda) {
  const auto cuda_at_least = [&](ToolkitVersion floor) {
    return cuda ? std::optional(*cuda >= floor) : std::nullopt;
  };
  Answer answer = Answer::kYes;
  if (limit.from) answer = std::min(answer, is(version.at_least(*limit.from), true));
  if (limit.before) answer = std::min(answer, is(version.at_least(*limit.before), false));
  if (limit.cuda_from) answer = std::min(answer, is(cuda_at_least(*limit.cuda_from), true));
  if (limit.cuda_before) answer = std::min(answer, is(cuda_at_least(*limit.cuda_before), false));
  return answer;
}

bool is_broken_by(const LibraryLimit& limit, Capability gpu) {
  return gpu < limit.min_capability.value_or(gpu) || gpu > limit.max_capability.value_or(gpu);
}

Finding explain(const CodeContext& code, const LibraryLimit& limit, Answer applies) {
  const bool settled = applies == Answer::kYes && limit.certain;
  Finding finding = make_finding(
      Cause::kNoCodeForGpu, settled ? Verdict::kFails : Verdict::kUnknown,
      fmt::format("{} {} work on this GPU", code.name, settled ? "does not" : "may not"),
      code.path);
  finding.basis = Basis::kDeclared;
  finding.evidence.push_back({"why", limit.reason});
  if (applies == Answer::kUnknown) {
    finding.evidence.push_back(
        {"unknown", "the file does not tell its full version; the package that installed it does"});
  } else if (!settled) {
    finding.evidence.push_back(
        {"unknown", "NVIDIA does not support it; only a trial run can tell"});
  }
  add_symptom(finding, limit.symptom);
  finding.fixes = {limit.fix};
  return finding;
}

}  // namespace

std::optional<Finding> judge_library_limits(const CodeContext& code) {
  if (!code.library) return std::nullopt;
  const Machine& machine = code.context.machine;
  std::optional<Finding> worst;
  for (const LibraryLimit& limit : machine.knowledge().limits()) {
    if (limit.library != code.library->name || !is_broken_by(limit, machine.capability())) continue;
    const Answer answer = applies(limit, code.library->version, code.toolkit);
    // If the version is not known, the limit is reported only where it is certain and the file
    // holds GPU code.
    const bool worth_a_doubt = limit.certain && code.file != nullptr && !code.file->modules.empty();
    if (answer == Answer::kNo || (answer == Answer::kUnknown && !worth_a_doubt)) continue;
    Finding finding = explain(code, limit, answer);
    if (!worst || finding.verdict < worst->verdict) worst = std::move(finding);
  }
  return worst;
}

}  // namespace kernfit::rules
