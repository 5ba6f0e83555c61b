#include "rules/packages/glibc_findings.h"

#include <fmt/format.h>

#include "rules/packages/framework_findings.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

std::vector<Plan> advise_for_glibc(const GlibcShortfall& shortfall, const Context& context) {
  const Component& component = context.component;
  const std::string newer = "glibc " + shortfall.needed.str() + " or later";
  std::vector<Plan> fixes;
  if (component.package)
    fixes.push_back(manual(fmt::format("install a build of {} for glibc {}, if there is one",
                                       component.name, shortfall.present.str())));
  if (!context.stack.containers.empty()) {
    fixes.push_back(manual("build the image on a base with " + newer));
    return fixes;
  }
  if (const std::optional<BuildPackage> command = rebuild_from_source(context)) {
    fixes.push_back(plan_of(Manual{"build it on this system"}, *command));
  } else if (!component.package) {
    fixes.push_back(manual("build it on this system"));
  }
  fixes.push_back(manual("run it in a container that has " + newer));
  return fixes;
}

bool is_for_gpu(const Context& context) {
  const auto is_its_gpu_library = [&](const Component& other) {
    return other.brought_by == context.component.name && uses_gpu(context.of(other));
  };
  return uses_gpu(context) || context.base() != nullptr ||
         !context.component.loading.libraries.empty() ||
         context.find_neighbour(is_its_gpu_library) != nullptr;
}

}  // namespace

std::vector<Finding> judge_glibc(const Context& context) {
  const Component& component = context.component;
  const std::optional<GlibcShortfall>& shortfall = component.loading.glibc;
  // An installer chooses a project's wheels by the system that it runs on.
  if (!shortfall || !is_for_gpu(context) || component.is_declared()) return {};
  const std::string needed = shortfall->needed.str();
  Finding finding = make_finding(Cause::kGlibcTooOld, Verdict::kFails,
                                 fmt::format("{} needs glibc {} or later", component.str(), needed),
                                 shortfall->file);
  finding.evidence = {
      {"why", fmt::format("{} is of glibc {}", shortfall->library, shortfall->present.str())}};
  add_symptom(finding, fmt::format("version `GLIBC_{}' not found", needed));
  finding.fixes = advise_for_glibc(*shortfall, context);
  if (context.framework() != nullptr && context.framework()->on_demand) {
    finding.verdict = Verdict::kPartial;
    finding.evidence.push_back({"so", "only the functions that use it fail"});
  }
  // An environment or an image stays with its glibc, but a program may be copied to the named GPU.
  if (!component.package && context.stack.containers.empty() && !context.machine.target().host) {
    finding.verdict = Verdict::kRuns;
    finding.evidence.push_back({"but", "that is this machine's, and the target's may be newer"});
  }
  return {finding};
}

}  // namespace kernfit::rules
