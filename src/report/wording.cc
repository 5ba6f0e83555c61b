#include "report/wording.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kernfit::report {

std::string verdict_word(Verdict verdict) {
  std::string word(name_of(verdict));
  for (char& letter : word) letter = letter == '-' ? ' ' : static_cast<char>(letter - 'a' + 'A');
  return word;
}

std::string describe_target(const Result& result) {
  const Target& target = result.target;
  return target.describe_gpu() + (target.driver ? ", driver " + target.driver->str() : "");
}

std::string part_name(const Part& part) {
  return part.package ? part.package->str() : part.name;
}

std::string some_missing_kernels(const Finding& finding) {
  constexpr std::size_t kMostKernels = 8;
  return join_at_most(finding.missing_kernels, kMostKernels);
}

std::string help_hint(const std::vector<Finding>& findings, const TextStyle& style) {
  const Finding* fault =
      find_first(findings, [](const Finding& each) { return each.verdict < Verdict::kRuns; });
  if (fault == nullptr || !style.hints) return "";
  return fmt::format("\nWhat this means: kernfit help {}\n", name_of(fault->cause));
}

}  // namespace kernfit::report
