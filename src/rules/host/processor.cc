#include "rules/host/processor.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/make_finding.h"

namespace kernfit::rules {

std::optional<Finding> judge_processor(const Stack& stack, const Target& target) {
  const std::optional<Platform> built_for = stack.platform();
  // A capability alone is no machine, and Windows on Arm runs x86-64 programs.
  if (!target.gpu || !target.platform || target.platform->is_windows() || !built_for ||
      built_for->cpu == target.platform->cpu)
    return std::nullopt;
  // A project is built anew on the target, whatever its folder holds.
  if (std::ranges::any_of(stack.components, &Component::is_declared)) return std::nullopt;

  const bool is_image = !stack.containers.empty();
  Finding finding =
      make_finding(Cause::kOtherPlatform, is_image ? Verdict::kUnknown : Verdict::kFails,
                   fmt::format("it is built for {}, and the target is {}", built_for->str(),
                               target.platform->str()));
  if (is_image) {
    finding.evidence = {{"why", "this variant cannot start there, but the image may have another"}};
    finding.fixes = {manual("check it with --platform " + target.platform->str())};
    return finding;
  }
  finding.evidence = {{"why", "that processor cannot run its host code, whatever its GPU code is"}};
  finding.fixes = {manual("build or install it for " + target.platform->str()),
                   manual("judge its GPU code alone, with --platform " + built_for->str())};
  return finding;
}

}  // namespace kernfit::rules
