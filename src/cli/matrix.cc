#include <algorithm>

#include "cli/commands.h"
#include "rules/code/deciding_modules.h"
#include "rules/judge.h"

namespace kernfit::cli {

std::vector<MatrixRow> build_matrix(Stack& stack, const Invocation& invocation) {
  const Target common = complete_target({}, stack, invocation);
  std::vector<MatrixRow> rows = rules::judge_matrix(stack, common, invocation.knowledge);
  std::vector<Result> results;
  results.reserve(rows.size());
  for (const MatrixRow& row : rows) results.push_back(row.result);
  // The matrix shows no kernels, so their names are read only where they can change a verdict.
  const std::set<std::string> incomplete = files_with_unnamed_kernels(results);
  std::set<std::string> paths;
  for (const Component& component : stack.components) {
    for (const Binary& binary : component.binaries) {
      if (incomplete.contains(binary.path) && rules::depends_on_kernel_names(binary))
        paths.insert(binary.path);
    }
  }
  if (paths.empty()) return rows;
  name_kernels(stack, paths, invocation);
  return rules::judge_matrix(stack, common, invocation.knowledge);
}

int run_matrix(const Invocation& invocation) {
  Stack stack = read_stack(invocation, formats::Depth::kVerdict);
  if (is_lost(stack)) return finish_listing(stack);
  const std::vector<MatrixRow> rows = build_matrix(stack, invocation);
  print(format_matrix(rows, invocation));
  const bool is_unchecked =
      std::ranges::all_of(
          rows, [](const MatrixRow& row) { return row.result.verdict <= Verdict::kUnknown; }) &&
      std::ranges::any_of(
          rows, [](const MatrixRow& row) { return row.result.verdict == Verdict::kUnknown; });
  const int code = finish_listing(stack);
  return code == kExitFine && is_unchecked ? kExitUnknown : code;
}

}  // namespace kernfit::cli
