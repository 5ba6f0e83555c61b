#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "os/terminal.h"

namespace kernfit::cli {
namespace {

// What a newcomer may have meant.
std::string hint_for(const Unreadable& file) {
  const std::string& path = file.path;
  if (!file.is_subject) return "";
  if (file.kind == Unreadable::Kind::kMissing && contains(path, "=="))
    return "\nTo judge a package by its name, write pip:" + report::escape(path) + ".";
  if (file.kind == Unreadable::Kind::kMissing && path.find_first_of("./") == std::string::npos)
    return "\nTo judge a package by its name, write pip:" + report::escape(path) +
           ". For an installed one, use --only " + report::escape(path) + ".";
  const bool may_be_log = contains(file_name(path), "log") || path.ends_with(".txt") ||
                          path.ends_with(".out") || path.ends_with(".err");
  return may_be_log && file.kind == Unreadable::Kind::kUnknownFormat
             ? "\nFor a log, use kernfit explain."
             : "";
}

void print_unreadable(const Unreadable& file) {
  print_error(report::escape(file.where().str() + ": " + file.reason) + hint_for(file));
}

}  // namespace

int exit_code_for(Verdict verdict) {
  if (verdict == Verdict::kUnknown) return kExitUnknown;
  return verdict <= Verdict::kPartial ? kExitFails : kExitFine;
}

void print(const std::string& text) {
  if (!os::Terminal(os::Stream::kOutput).write(text))
    throw std::runtime_error("cannot write to standard output");
}

void print_error(const std::string& message) {
  os::Terminal(os::Stream::kErrors).write("kernfit: " + report::escape_lines(message, "") + "\n");
}

bool print_unreadable_subjects(const std::vector<Unreadable>& files) {
  for (const Unreadable& file : files) {
    if (file.is_subject) print_unreadable(file);
  }
  return std::ranges::any_of(files, &Unreadable::is_subject);
}

int finish_listing(const std::vector<Unreadable>& files) {
  for (const Unreadable& file : files) {
    if (!file.is_subject) print_unreadable(file);
  }
  if (print_unreadable_subjects(files)) return kExitBadInput;
  return std::ranges::any_of(files, &Unreadable::matters) ? kExitUnknown : kExitFine;
}

}  // namespace kernfit::cli
