#include <algorithm>
#include <cstdio>
#include <set>

#include "base/text.h"
#include "cli/commands.h"
#include "io/file.h"
#include "targets/host.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

// What a newcomer may have meant.
std::string hint_for(const Unreadable& file) {
  const std::string& path = file.path;
  if (!file.is_subject) return "";
  if (file.reason.starts_with("no such file") && contains(path, "=="))
    return "\nTo judge a pin, write it into a requirements.txt and check that.";
  if (file.reason.starts_with("no such file") && path.find_first_of("./") == std::string::npos)
    return "\nFor an installed package, use --only " + report::escape(path) + ".";
  const bool may_be_log = contains(file_name(path), "log") || path.ends_with(".txt") ||
                          path.ends_with(".out") || path.ends_with(".err");
  return may_be_log && file.reason.starts_with("not a format") ? "\nFor a log, use kernfit explain."
                                                               : "";
}

void print_unreadable(const Unreadable& file) {
  print_error(report::escape(file.path + ": " + file.reason) + hint_for(file));
}

}  // namespace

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
  static_cast<void>(
      std::fprintf(stderr, "kernfit: %s\n", report::escape_lines(message, "").c_str()));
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
  return targets::read_host(
      {invocation.environment, std::chrono::seconds(invocation.options.driver_timeout_seconds), ""},
      invocation.knowledge);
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

}  // namespace kernfit::cli
