#include "rules/code/verification.h"

#include <algorithm>
#include <set>

#include "rules/code/image_fit.h"

namespace kernfit::rules {

std::vector<ModuleTest> predict_loads(const Binary& binary, const Machine& machine) {
  const auto is_linked = [](const ModuleGroup& group) { return group.role == ModuleRole::kLinked; };
  const bool needs_inputs =
      std::ranges::none_of(binary.modules, is_linked) ||
      std::ranges::any_of(binary.modules, [&](const ModuleGroup& group) {
        return is_linked(group) && !succeeds(choose_image(group, machine).load);
      });
  std::vector<ModuleTest> tests;
  for (const ModuleGroup& group : binary.modules) {
    if (!group.has_code || (group.role == ModuleRole::kRelocatable && !needs_inputs)) continue;
    const Load load = choose_image(group, machine).load;
    ModuleTest& test = tests.emplace_back();
    test.path = binary.path;
    test.group = group;
    test.group.kernels.clear();
    if (succeeds(load) || fails(load)) test.predicted = succeeds(load);
    test.is_slow = load == Load::kJit;
  }
  return tests;
}

void conclude(Verification& verification) {
  const std::vector<ModuleTest>& modules = verification.modules;
  const bool is_answered = std::ranges::all_of(
      modules, [](const ModuleTest& each) { return each.loaded || !each.predicted; });
  const bool differs = std::ranges::any_of(modules, &ModuleTest::differs);
  if (differs || is_answered) verification.agrees = !differs;

  Verdict& verdict = verification.verdict = verification.predicted.verdict;
  const bool is_kernel_lost =
      !verification.kernel.ran && verification.predicted.target.jit.disabled_by.empty();
  if (differs) verdict = Verdict::kUnknown;
  if (!is_answered || is_kernel_lost) verdict = std::min(verdict, Verdict::kUnknown);
  std::set<std::string_view> partly_loaded;
  for (const ModuleTest& module : modules) {
    if (module.loaded == true) partly_loaded.insert(module.path);
  }
  for (const ModuleTest& module : modules) {
    if (!module.differs() || module.loaded == true) continue;
    const bool others_load = partly_loaded.contains(module.path);
    verdict = std::min(verdict, others_load ? Verdict::kPartial : Verdict::kFails);
  }
  if (verification.kernel.ran == false) verdict = Verdict::kFails;
}

}  // namespace kernfit::rules
