#include "diagnose/causes/assessment.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/logged_stack.h"
#include "diagnose/causes/memory_history.h"
#include "rules/advice.h"
#include "rules/component_verdict.h"
#include "rules/judge.h"

namespace kernfit::diagnose {
namespace {

void conclude_if_open(Assessment& assessment, Support support, std::string remark) {
  if (assessment.support != Support::kOpen) return;
  assessment.support = support;
  assessment.remarks.push_back({support < Support::kOpen ? "but" : "why", std::move(remark)});
}

// Runs the rules of `check`. If the GPU is not known, only the findings that hold on any GPU are
// kept.
std::vector<Finding> judge_stack(const Stack& stack, const Failure& failure) {
  if (failure.target().capability)
    return rules::judge(stack, failure.target(), {}, failure.knowledge()).findings;
  std::vector<Finding> findings;
  const auto neighbours = std::make_shared<const rules::Neighbours>(stack);
  for (const Component& component : stack.components)
    rules::judge_component({component, stack, failure.machine(), neighbours}, Verdict::kRuns,
                           findings);
  std::erase_if(findings,
                [](const Finding& finding) { return !traits_of(finding.cause).holds_on_any_gpu; });
  sort_findings(findings);
  return findings;
}

void assess_logged_stack(const Failure& failure, Assessments& assessments) {
  const LoggedStack logged = stack_of(failure);
  const std::optional<ProgramCuda>& cuda = failure.program_cuda();
  for (Finding& finding : judge_stack(logged.stack, failure)) {
    Assessment& assessment = assessments[finding.cause];
    if (finding.verdict > Verdict::kUnknown || assessment.finding) continue;
    const bool is_about_code = finding.cause == Cause::kNoCodeForGpu;
    const bool rests_on_cuda = finding.cause == Cause::kDriverTooOld ||
                               finding.cause == Cause::kToolkitMismatch ||
                               (is_about_code && logged.code != CodeSource::kLog);
    const bool is_assumed = rests_on_cuda && cuda && !cuda->is_sure;
    // Other programs than PyTorch mostly carry PTX, which serves newer GPUs.
    const bool may_have_ptx =
        is_about_code && failure.torch() == nullptr && finding.component.empty();

    if (is_assumed) finding.evidence.push_back({"assumed", cuda->assumption});
    assessment.support = finding.verdict == Verdict::kFails && !is_assumed && !may_have_ptx
                             ? Support::kConfirmed
                             : Support::kLikely;
    assessment.finding = std::move(finding);
  }
  const Component& program = logged.stack.components.front();
  if (failure.target().capability && logged.code >= CodeSource::kTable &&
      (logged.code == CodeSource::kLog || cuda->is_sure)) {
    conclude_if_open(
        assessments[Cause::kNoCodeForGpu], Support::kUnlikely,
        program.str() +
            " itself has code for this GPU, so it would be another library or extension");
  }
  if (failure.torch() != nullptr && failure.torch()->cuda) {
    conclude_if_open(assessments[Cause::kCpuOnlyBuild], Support::kUnlikely,
                     fmt::format("{} is for CUDA {}", program.str(), failure.torch()->cuda->str()));
  }
}

void assess_driver(const Failure& failure, Assessments& assessments) {
  const Target& target = failure.target();
  if (target.driver && target.kernel_driver &&
      target.driver->branch() != target.kernel_driver->branch()) {
    conclude_if_open(assessments[Cause::kDriverMismatch], Support::kLikely,
                     fmt::format("the libraries are {}, and the kernel module is {}",
                                 target.driver->str(), target.kernel_driver->str()));
  }
  const std::optional<ToolkitVersion> ceiling = failure.driver_cuda();
  const std::optional<ProgramCuda>& cuda = failure.program_cuda();
  if (!ceiling) return;
  for (const Cause cause : {Cause::kDriverTooOld, Cause::kPtxTooNew}) {
    Support& support = assessments[cause].support;
    if (support == Support::kOpen && failure.holds("driver-suffices")) support = Support::kUnlikely;
  }
  if (cuda && cuda->version > *ceiling) {
    conclude_if_open(assessments[Cause::kPtxTooNew], Support::kLikely,
                     fmt::format("the driver implements CUDA {}, and the log shows CUDA {}",
                                 ceiling->str(), cuda->version.str()));
  }
  const bool is_newest = ceiling->major >= failure.knowledge().toolkits().back().version.major;
  if (is_newest || (cuda && cuda->is_sure && cuda->version <= *ceiling)) {
    conclude_if_open(
        assessments[Cause::kDriverTooOld], Support::kUnlikely,
        fmt::format("the driver implements CUDA {}, which is new enough", ceiling->str()));
  }
}

std::optional<ToolkitVersion> compiling_toolkit(const Failure& failure, bool is_nvcc) {
  const Observations& seen = failure.seen();
  std::optional<ToolkitVersion> toolkit = seen.toolkit ? seen.toolkit : seen.typed_cuda;
  if (!is_nvcc && failure.program_cuda() && (!toolkit || seen.has("nvrtc")))
    toolkit = failure.program_cuda()->version;
  return toolkit;
}

// "Unsupported gpu architecture": is the compiler older than it, or has it dropped it?
void assess_architecture(const Failure& failure, Assessments& assessments) {
  const std::optional<Arch> arch = failure.compiled_for();
  if (!arch) return;
  const Observations& seen = failure.seen();
  const Capability wanted = arch->capability;
  const Architecture* row = failure.knowledge().architecture(wanted);
  // A framework brings its own compiler for run time, whatever nvcc is installed.
  const bool is_nvcc = seen.toolkit && !seen.has("nvrtc") && !seen.has("triton");
  const std::optional<ToolkitVersion> toolkit = compiling_toolkit(failure, is_nvcc);
  Assessment& too_old = assessments[Cause::kCompilerTooOld];
  Assessment& dropped = assessments[Cause::kCompilerDroppedArch];
  const Support by_toolkit = is_nvcc ? Support::kConfirmed : Support::kLikely;
  const std::string in_log = toolkit ? "the log shows CUDA " + toolkit->str() : "";
  if (row != nullptr && row->former_capability == wanted) {
    if (toolkit)
      conclude_if_open(toolkit >= row->first_toolkit ? dropped : too_old, by_toolkit, in_log);
    return;
  }
  // No toolkit from before Maxwell is still in use.
  const bool is_ancient = wanted < Capability{5, 0};
  if (is_ancient) too_old.support = Support::kRefuted;
  if (!is_ancient && (row == nullptr || !row->last_toolkit)) dropped.support = Support::kRefuted;
  if (row == nullptr) return;
  if (!seen.compiled_for && wanted < Capability{7, 0} && !is_ancient)
    too_old.support = Support::kUnlikely;
  if (toolkit && rules::can_build_for(*row, *toolkit)) {
    for (Assessment* each : {&too_old, &dropped}) {
      each->remarks.push_back({"but", fmt::format("CUDA {} knows {}, so another compiler is in use",
                                                  toolkit->str(), sm_name(wanted))});
    }
  } else if (toolkit) {
    conclude_if_open(toolkit < row->first_toolkit ? too_old : dropped, by_toolkit, in_log);
  }
}

// Where several parts fail alike, the log may tell which one was reached.
bool is_named_in_log(const Finding& finding, const Occurrence& lead) {
  const std::string library = lead.value("library");
  const auto is_that_library = [&](std::string_view name) {
    return !library.empty() && contains(name, library);
  };
  return (!lead.caller.empty() &&
          normalise_name(lead.caller) == normalise_name(finding.component)) ||
         (!finding.where.empty() && contains(lead.line.text, file_name(finding.where.str()))) ||
         is_that_library(file_name(finding.component)) ||
         std::ranges::any_of(finding.libraries, is_that_library);
}

bool is_contradicted(const Finding& finding, const Stack& stack, const Failure& failure) {
  const LoggedPackage* logged = failure.seen().package(finding.component);
  if (logged == nullptr) return false;
  const Component& declared = *find_first(
      stack.components, [&](const Component& each) { return each.name == finding.component; });
  return !failure.seen().archs.empty() || (logged->cuda && logged->cuda != declared.cuda) ||
         (!logged->package.version.empty() &&
          release_of(logged->package.version) != release_of(declared.package->version));
}

void assess_subject(const Stack& stack, const Failure& failure, Assessments& assessments) {
  std::vector<Finding> findings = judge_stack(stack, failure);
  const bool is_whole = worst_verdict(findings, Verdict::kRuns) != Verdict::kUnknown;
  std::erase_if(findings, [](const Finding& each) { return each.verdict > Verdict::kUnknown; });
  move_to_front(findings,
                [&](const Finding& each) { return is_named_in_log(each, failure.lead()); });
  // A log outranks a declaration: what was installed may be something else.
  const bool is_declared = std::ranges::any_of(stack.components, &Component::is_declared);
  std::erase_if(findings, [&](const Finding& each) {
    return !each.declaration.empty() && is_contradicted(each, stack, failure);
  });
  std::vector<Cause> cleared = {Cause::kLibraryMissing, Cause::kLibraryConflict,
                                Cause::kAbiMismatch, Cause::kToolkitMismatch, Cause::kCpuOnlyBuild};
  if (failure.target().capability) cleared.push_back(Cause::kNoCodeForGpu);
  if (failure.driver_cuda()) cleared.push_back(Cause::kDriverTooOld);
  for (const Cause cause : cleared) {
    if (is_whole && !is_declared && !stack.components.empty())
      assessments[cause] = {
          Support::kUnlikely, {}, {{"but", "check finds no such fault in the subject"}}, true};
  }
  for (Finding& finding : findings) {
    Assessment& assessment = assessments[finding.cause];
    if (assessment.is_first_hand && assessment.finding) continue;
    const Support support =
        finding.verdict == Verdict::kUnknown ? Support::kLikely : Support::kConfirmed;
    assessment = {support, std::move(finding), {}, true};
  }
}

void assess_host(const HostReport& host, Assessments& assessments) {
  if (worst_verdict(host.findings, Verdict::kRuns) == Verdict::kRuns) {
    for (const CauseTraits& each : all_causes()) {
      if (!each.is_about_host) continue;
      assessments[each.cause] = {
          Support::kUnlikely, {}, {{"but", "the driver works now, in this shell"}}, true};
    }
  }
  for (const Finding& finding : host.findings) {
    if (finding.verdict == Verdict::kFails)
      assessments[finding.cause] = {Support::kConfirmed, finding, {}, true};
  }
}

}  // namespace

Assessments assess_causes(const Failure& failure, const DirectFacts& direct) {
  Assessments assessments;
  assess_logged_stack(failure, assessments);
  assess_driver(failure, assessments);
  assess_architecture(failure, assessments);
  if (direct.stack != nullptr) assess_subject(*direct.stack, failure, assessments);
  if (direct.host != nullptr) assess_host(*direct.host, assessments);
  if (const GpuMemory* gpu = direct.run != nullptr ? gpu_in_question(*direct.run) : nullptr)
    assessments[Cause::kOutOfMemory] = assess_memory(*gpu, *direct.run, failure.seen());
  return assessments;
}

}  // namespace kernfit::diagnose
