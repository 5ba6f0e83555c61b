#include "diagnose/causes/explain.h"

#include <fcntl.h>

#include <cerrno>

#include "cli/commands.h"
#include "diagnose/logs/log.h"
#include "io/file.h"
#include "report/explanation_report.h"
#include "report/json_report.h"
#include "rules/host/host_report.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

// Sets `no_log` to why the input is not a log, if it is none.
Observations read_input(const Invocation& invocation, std::string& no_log) {
  const std::string& path = invocation.options.log;
  const bool is_piped = path == "-";
  Observations seen;
  seen.name = is_piped ? "the input" : path;
  if (is_piped && ::isatty(STDIN_FILENO) != 0) print_error("paste the log, then press Ctrl-D");
  try {
    const os::Descriptor file(is_piped ? ::dup(STDIN_FILENO)
                                       : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file.is_open()) throw ReadError(io::describe_error(errno));
    return diagnose::read_log(file.get(), path, invocation.knowledge);
  } catch (const diagnose::NotALog& reason) {
    no_log = reason.what();
    return seen;
  } catch (const ReadError& error) {
    const bool is_folder = error.what() == io::describe_error(EISDIR);
    throw ReadError(seen.name + ": " + error.what() +
                    (is_folder ? "\nName the log here, and what failed with --in." : ""));
  }
}

report::PrivateNames private_names(const Observations& seen, const os::Environment& environment) {
  report::PrivateNames names{seen.user_names, seen.host_names};
  if (const std::optional<std::string> user = environment.get("USER")) names.users.insert(*user);
  return names;
}

}  // namespace

int run_explain(const Invocation& invocation) {
  const Options& options = invocation.options;
  // A slip in the options shows before a long run has been piped in.
  std::vector<Target> named;
  for (const std::string& name : options.gpus)
    named.push_back(targets::read_gpu_option(name, invocation.knowledge));
  complete_target({}, {}, invocation);
  const Subjects subjects = options.subjects.empty()
                                ? Subjects()
                                : read_with_projects(invocation, formats::Depth::kVerdict);
  if (report_unreadable_subjects(subjects.stack)) return kExitBadInput;

  std::string no_log;
  Observations seen = read_input(invocation, no_log);
  std::optional<HostReport> host_report;
  if (options.here) {
    const Host host = read_this_host(invocation);
    host_report = rules::judge_host(host, invocation.knowledge);
    diagnose::assume_host(host, *host_report, seen);
  }
  if (!named.empty()) {
    seen.gpus = named;
    seen.gpus_are_printed = true;
  }
  seen.machine = complete_target(seen.machine, subjects.stack, invocation);
  if (!options.here) seen.machine.jit = {};

  Explanation explanation = diagnose::explain(
      seen,
      {options.subjects.empty() ? nullptr : &subjects.stack, host_report ? &*host_report : nullptr},
      invocation.knowledge);
  std::vector<Finding*> findings;
  for (Finding& finding : explanation.findings) findings.push_back(&finding);
  add_project_fixes(subjects, {explanation.target}, findings, invocation.knowledge);
  if (!options.report.empty())
    save_report(open_report(options), report::explanation_as_json(explanation, seen, no_log),
                options);
  if (options.json) {
    print(report::explanation_as_json(explanation, seen, no_log));
  } else if (options.format == "markdown") {
    print(report::explanation_as_markdown(explanation, seen, no_log,
                                          private_names(seen, invocation.environment)));
  } else {
    print(report::explanation_as_text(explanation, seen, no_log, invocation.style));
  }
  return explanation.findings.empty() ? kExitUnknown : kExitFine;
}

}  // namespace kernfit::cli
