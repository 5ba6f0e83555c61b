#include <algorithm>
#include <cstdio>
#include <set>

#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "readers/host.h"
#include "readers/named_target.h"

namespace kernfit {
namespace {

void print_unreadable(const Unreadable& file) {
  print_error(escape(file.path + ": " + file.reason));
}

Request request_of(const Invocation& invocation, Depth depth) {
  const Options& options = invocation.options;
  return {options.subjects,
          options.python,
          options.only,
          depth,
          std::chrono::seconds(options.network_timeout_seconds),
          invocation.environment};
}

}  // namespace

Stack read_stack(const Invocation& invocation, Depth depth) {
  const ProgressBar bar;
  return read_subjects(request_of(invocation, depth), invocation.knowledge);
}

void name_kernels(Stack& stack, const std::set<std::string>& paths, const Invocation& invocation) {
  const ProgressBar bar;
  read_kernel_names(stack, paths, request_of(invocation, Depth::kKernels), invocation.knowledge);
}

int exit_code_for(Verdict verdict) {
  if (verdict == Verdict::kUnknown) return kExitUnknown;
  return verdict <= Verdict::kPartial ? kExitFails : kExitFine;
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
}

void print_error(const std::string& message) {
  static_cast<void>(std::fprintf(stderr, "kernfit: %s\n", escape_lines(message, "").c_str()));
}

bool report_unreadable_subjects(const Stack& stack) {
  bool any = false;
  for (const Unreadable& file : stack.unreadable) {
    if (file.is_subject) print_unreadable(file);
    any = any || file.is_subject;
  }
  return any;
}

bool is_lost(const Stack& stack) {
  return stack.components.empty() && !stack.unreadable.empty() &&
         std::all_of(stack.unreadable.begin(), stack.unreadable.end(),
                     [](const Unreadable& file) { return file.is_subject; });
}

int finish_listing(const Stack& stack) {
  for (const Unreadable& file : stack.unreadable) {
    if (!file.is_subject) print_unreadable(file);
  }
  if (report_unreadable_subjects(stack)) return kExitBadInput;
  const auto matters = [](const Unreadable& file) { return file.matters; };
  return std::any_of(stack.unreadable.begin(), stack.unreadable.end(), matters) ? kExitUnknown
                                                                                : kExitFine;
}

Host read_this_host(const Invocation& invocation) {
  return read_host(
      {invocation.environment, std::chrono::seconds(invocation.options.driver_timeout_seconds), ""},
      invocation.knowledge);
}

Target complete_target(Target target, const Stack& stack, const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.platform) target.platform = read_platform_option(*options.platform);
  if (!target.platform) target.platform = stack.platform();
  if (options.driver) apply_driver_option(*options.driver, invocation.knowledge, target);
  target.jit = read_jit_switches(invocation.environment);
  return target;
}

std::set<std::string> files_with_unnamed_kernels(const std::vector<Result>& results) {
  std::set<std::string> paths;
  for (const Result& result : results) {
    for (const Finding& finding : result.findings) {
      if (!finding.missing_kernels_complete) paths.insert(finding.where);
    }
  }
  return paths;
}

}  // namespace kernfit
