#include "rules/component_verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "rules/acceptance.h"
#include "rules/advice.h"
#include "rules/code/device_links.h"
#include "rules/code/file_findings.h"
#include "rules/code/indirect_findings.h"
#include "rules/fix_order.h"
#include "rules/packages/compiler_findings.h"
#include "rules/packages/declared_findings.h"
#include "rules/packages/framework_findings.h"
#include "rules/packages/glibc_findings.h"
#include "rules/packages/library_conflicts.h"
#include "rules/packages/missing_libraries.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

// Julia fetches the newest toolkit that the driver allows when it first needs one.
Finding judge_download(const Context& context) {
  const Component& component = context.component;
  std::optional<ToolkitVersion> chosen;
  for (const ToolkitVersion cuda : component.downloadable) {
    if (context.machine.may_run_programs_of(cuda)) chosen = std::max(chosen, std::optional(cuda));
  }
  const Architecture* architecture = context.machine.architecture();
  const bool knows_gpu = chosen && architecture != nullptr && can_build_for(*architecture, *chosen);
  Finding finding =
      make_finding(Cause::kNotChecked, knows_gpu ? Verdict::kRuns : Verdict::kUnknown,
                   chosen ? fmt::format("{} has yet to download its CUDA {} libraries",
                                        component.str(), chosen->str())
                          : component.str() + " offers no CUDA version that this driver runs");
  finding.basis = Basis::kDeclared;
  if (chosen)
    finding.evidence.push_back(
        {"so", knows_gpu ? "the verdict goes by that toolkit's range of GPUs"
                         : "they cannot be read, and that toolkit does not list this GPU"});
  finding.fixes = {manual("use it once on that machine, and check again")};
  return finding;
}

bool is_note(const Component& component) {
  const auto* gap = component.declared_as<DeclaredGap>();
  return gap != nullptr && gap->is_note;
}

// Drops the findings that are only consequences of another.
void drop_after_effects(std::vector<Finding>& findings) {
  const auto fails_with = [&](Cause cause) {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.cause == cause && finding.verdict == Verdict::kFails;
    });
  };
  const bool cannot_be_built = fails_with(Cause::kFeatureNeedsNewerGpu);
  const bool has_no_code = fails_with(Cause::kNoCodeForGpu);
  const bool is_for_other_release = fails_with(Cause::kAbiMismatch);
  const bool fails = worst_verdict(findings, Verdict::kRuns) == Verdict::kFails;
  bool has_toolkit_mismatch = false;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.cause == Cause::kToolkitMismatch)
      return is_for_other_release || std::exchange(has_toolkit_mismatch, true);
    return (cannot_be_built && finding.cause == Cause::kNoCodeForGpu) ||
           (fails && finding.cause == Cause::kFeatureNeedsNewerGpu &&
            finding.verdict == Verdict::kRuns) ||
           (has_no_code && finding.cause == Cause::kCompilerTooOld &&
            finding.verdict != Verdict::kFails) ||
           (fails && finding.cause == Cause::kAbiMismatch && finding.verdict == Verdict::kUnknown);
  });
}

}  // namespace

Part judge_component(const Context& context, Verdict of_target,
                     std::vector<Finding>& all_findings) {
  const Component& component = context.component;
  FileFindings files = judge_files(context);
  std::vector<Finding> findings = std::move(files.findings);
  const auto add = [&](std::vector<Finding> more) {
    std::move(more.begin(), more.end(), std::back_inserter(findings));
  };
  const bool is_idle = is_idle_on_this_gpu(context);
  add(judge_glibc(context));
  add(judge_missing_libraries(context));
  add(judge_library_conflicts(context));
  add(judge_framework(context));
  if (!is_idle) add(judge_compilers(context));
  IndirectFindings indirect = judge_indirect_use(context);
  add(std::move(indirect.findings));
  const bool awaits_download = files.counted.empty() && !component.downloadable.empty();
  if (awaits_download) findings.push_back(judge_download(context));
  drop_after_effects(findings);
  if (component.is_declared()) amend_for_declaration(context, findings);
  add_default_index_advice(context, findings);
  add_wsl_advice(context, findings);

  bool needs_driver = awaits_download || indirect.counts ||
                      component.declared_as<DeclaredList>() != nullptr ||
                      (files.set_aside == Verdict::kNoGpuCode && uses_gpu(context));
  for (const Binary* binary : files.counted) {
    // A file without kernels may still call the runtime, which a broken driver stops.
    const bool calls_runtime = binary->shared_runtime || has_role(*binary, ModuleRole::kRegistered);
    needs_driver =
        needs_driver || uses_gpu(*binary) || (calls_runtime && of_target < Verdict::kRuns);
  }
  for (Finding& finding : findings) {
    finding.component = component.name;
    order_fixes(finding);
    accept(finding, context.stack, context.machine.target());
  }
  const Verdict verdict =
      is_note(component) ? Verdict::kNoGpuCode
                         : worst_verdict(findings, needs_driver ? of_target : Verdict::kNoGpuCode);
  if (!component.is_loaded) return {component.name, verdict, false, component.package};
  for (Finding& finding : findings) {
    if (const Component* importer = context.importer();
        importer != nullptr && !finding.evidence.empty()) {
      finding.evidence.insert(finding.evidence.begin(), {"used by", importer->str()});
    }
    all_findings.push_back(std::move(finding));
  }
  if (is_idle) return {component.name, Verdict::kFails, false, component.package};
  const bool counts = verdict != Verdict::kNoGpuCode || files.set_aside == Verdict::kNoGpuCode;
  return {component.name, counts ? verdict : files.set_aside, counts, component.package};
}

}  // namespace kernfit::rules
