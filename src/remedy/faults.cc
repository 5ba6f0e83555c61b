#include "remedy/faults.h"

#include <memory>

#include "rules/component_verdict.h"
#include "subjects/project/project_stack.h"

namespace kernfit::remedy {
namespace {

Fault::Kind kind_of_fault_in(const Component& component) {
  if (component.declared_as<DeclaredList>() != nullptr) return Fault::Kind::kList;
  return component.declared_as<DeclaredImage>() != nullptr ? Fault::Kind::kImage
                                                           : Fault::Kind::kPackage;
}

}  // namespace

Faults find_faults(const subjects::Project& project, const std::vector<Target>& targets,
                   const Knowledge& knowledge) {
  const Stack stack = subjects::stack_of(project, 0, knowledge);
  constexpr std::uint64_t kStepsPerVerdict = 20;
  project.budget->charge(stack.components.size() * (targets.size() + 1) * kStepsPerVerdict);
  const auto neighbours = std::make_shared<const rules::Neighbours>(stack);
  std::vector<rules::Machine> machines;
  machines.reserve(targets.size());
  for (const Target& target : targets) machines.emplace_back(target, knowledge);
  const auto findings_of = [&](const Component& component) {
    std::vector<Finding> findings;
    for (const rules::Machine& machine : machines)
      rules::judge_component({component, stack, machine, neighbours}, Verdict::kRuns, findings);
    sort_findings(findings);
    return findings;
  };

  Faults faults;
  const auto add = [&](const Fault& fault) {
    Fault& known = faults.try_emplace(fault.key(), fault).first->second;
    if (fault.verdict < known.verdict) known = fault;
  };
  for (const Component& component : stack.components) {
    if (!component.is_loaded) continue;
    const std::vector<Finding> findings = findings_of(component);
    if (findings.empty() || findings.front().verdict > Verdict::kJit) continue;
    Fault fault{findings.front(), kind_of_fault_in(component)};
    const auto* package = component.declared_as<DeclaredPackage>();
    if (package != nullptr && package->takes_newest_cudnn && fault.verdict == Verdict::kUnknown) {
      Component pinned = component;
      pinned.declared_as<DeclaredPackage>()->takes_newest_cudnn = false;
      fault.needs_only_cudnn_pin =
          worst_verdict(findings_of(pinned), Verdict::kRuns) >= Verdict::kJit;
    }
    add(fault);
  }
  for (const Unreadable& file : stack.unreadable) {
    Fault fault{rules::make_finding(Cause::kNotChecked, Verdict::kUnknown, ""),
                Fault::Kind::kUnreadable};
    fault.declaration = "unreadable " + file.reason;
    if (file.matters) add(fault);
  }
  return faults;
}

}  // namespace kernfit::remedy
