#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "diagnose/causes/explain.h"
#include "diagnose/causes/ranking.h"
#include "diagnose/causes/run_explanation.h"
#include "diagnose/watch/job.h"
#include "diagnose/watch/watch.h"
#include "io/file.h"
#include "report/json_report.h"
#include "report/run_report.h"
#include "report/text_report.h"
#include "rules/host/host_report.h"
#include "rules/host/visible_devices.h"
#include "subjects/run_subjects.h"
#include "targets/host.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

// Standard output is the command's alone.
void tell(const std::string& text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

// A full disk must not change the exit status.
void save(const os::Descriptor& file, const std::string& json, const Options& options) {
  try {
    save_report(file, json, options);
  } catch (const UsageError& error) {
    print_error(error.what());
  }
}

// The command's write to the relay succeeded, so it could not know. It ends as that write would
// most likely have ended it.
Ending ending_with_lost_output(const diagnose::WatchedRun& watched) {
  const Ending& own = watched.record.ending;
  if (own.exit_code != 0 || watched.write_error == 0) return own;
  struct sigaction action {};
  ::sigaction(SIGPIPE, nullptr, &action);
  if (watched.write_error == EPIPE && action.sa_handler == SIG_DFL) return {128 + SIGPIPE, SIGPIPE};
  print_error("the command's output was lost: " + io::describe_error(watched.write_error));
  return {1, std::nullopt};
}

// Nothing if the command may start.
std::optional<Result> find_obstacle(const Invocation& invocation) {
  const std::optional<SeenProgram> program =
      subjects::program_of(invocation.options.command, invocation.environment);
  if (!program) return std::nullopt;
  const Stack stack = subjects::read_program(*program, invocation.knowledge);
  if (stack.components.empty()) return std::nullopt;
  ChosenTargets chosen = choose_targets(invocation);
  if (chosen.targets.empty()) chosen.targets.emplace_back();
  std::vector<Result> results = judge_targets(
      stack, complete_targets(chosen.targets, stack, invocation), chosen, invocation.knowledge);
  if (!fails_everywhere(results)) return std::nullopt;
  std::erase_if(results.front().findings,
                [](const Finding& each) { return each.verdict != Verdict::kFails; });
  return results.front();
}

void keep_visible_gpus(const os::Environment& variables, RunRecord& run) {
  const std::optional<std::string> mask = variables.get("CUDA_VISIBLE_DEVICES");
  if (!mask) return;
  run.is_meant_for_cpu = mask->empty() || mask == "-1";
  std::vector<HostGpu> all;
  for (const GpuMemory& gpu : run.gpus) {
    all.resize(static_cast<std::size_t>(gpu.index) + 1);
    all.back().uuid = gpu.uuid;
  }
  const std::vector<std::size_t> visible = rules::visible_devices(*mask, all);
  const std::vector<std::string_view> entries = split(*mask, ',');
  const std::string_view first = trim(entries.front());
  const bool names_slices = first.starts_with("MIG-") && !first.starts_with("MIG-GPU-");
  const auto is_visible = [&](const GpuMemory& gpu) {
    const auto names_it = [&](std::string_view entry) {
      return !trim(entry).empty() && gpu.slice_uuid.starts_with(trim(entry));
    };
    return names_slices ? std::ranges::any_of(entries, names_it)
                        : std::ranges::count(visible, static_cast<std::size_t>(gpu.index)) > 0;
  };
  std::erase_if(run.gpus, [&](const GpuMemory& gpu) { return !gpu.is_used && !is_visible(gpu); });
}

// The driver's log has errors that the program went on from, so it speaks only if the output does
// not.
Observations read_output(diagnose::WatchedRun& watched, const Knowledge& knowledge) {
  Observations seen = watched.output ? watched.output->finish("the output") : Observations();
  const std::vector<std::string>& lines = watched.record.driver_log;
  const bool is_other_error = seen.has("python") && !seen.has("gpu-error");
  if (lines.empty() || !watched.record.ending.is_failure() || is_other_error ||
      diagnose::find_lead(seen, knowledge) != nullptr)
    return seen;
  diagnose::LogReader reader(knowledge);
  reader.add(join(lines, "\n") + "\n");
  Observations of_driver = reader.finish("the driver's log");
  of_driver.clues.merge(seen.clues);
  return of_driver;
}

RunExplanation explain_failure(const SeenProgram& program, const RunRecord& run, Observations& seen,
                               const Invocation& invocation) {
  const Knowledge& knowledge = invocation.knowledge;
  const bool has_error = diagnose::find_lead(seen, knowledge) != nullptr || seen.has("gpu-error") ||
                         run.ending.exit_code == 0;
  // That an environment holds a broken package says nothing of a script that shows no GPU error.
  Stack stack = subjects::is_python(program) && !has_error
                    ? Stack()
                    : subjects::read_program(program, knowledge);
  diagnose::keep_what_was_loaded(run, seen, stack);
  std::optional<HostReport> report;
  if (has_error || !stack.components.empty()) {
    const std::chrono::seconds limit(invocation.options.driver_timeout_seconds);
    const Host host =
        targets::read_host({subjects::driver_variables_of(program), limit, ""}, knowledge);
    report = rules::judge_host(host, knowledge);
    diagnose::assume_host(host, *report, seen);
  }
  seen.machine = complete_target(seen.machine, stack, invocation);
  seen.machine.jit = targets::read_jit_switches(subjects::variables_of(program));
  diagnose::assume_run(run, knowledge, seen);
  return diagnose::explain_run(
      seen, {stack.components.empty() ? nullptr : &stack, report ? &*report : nullptr, &run},
      knowledge);
}

void conclude_run(diagnose::WatchedRun& watched, const os::Descriptor& report,
                  const Invocation& invocation) {
  const Knowledge& knowledge = invocation.knowledge;
  RunRecord& run = watched.record;
  // It stands in for a process that ended too soon to be seen.
  if (auto first = subjects::program_of(invocation.options.command, invocation.environment))
    run.programs.insert(run.programs.begin(), std::move(*first));
  const SeenProgram* program = subjects::main_program(run.programs, knowledge);
  if (program != nullptr) keep_visible_gpus(subjects::variables_of(*program), run);
  Observations seen = read_output(watched, knowledge);
  RunExplanation whole;
  if (program != nullptr && diagnose::deserves_explanation(run, seen, knowledge)) {
    whole = explain_failure(*program, run, seen, invocation);
    std::string locale;
    for (const char* name : {"LANG", "LC_CTYPE", "LC_ALL"}) {
      if (const std::string value = invocation.environment.get(name).value_or(""); !value.empty())
        locale = value;
    }
    if (!whole.explanation.findings.empty() || seen.has("gpu-error") || run.ending.exit_code == 0)
      tell(report::run_as_text(run, whole, seen, invocation.style,
                               contains(to_lower(locale), "utf")));
  }
  save(report, report::run_as_json(&run, whole, seen), invocation.options);
}

}  // namespace

int run_command(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.command.empty())
    throw UsageError("name a command, as in: kernfit run -- python train.py");
  diagnose::reserve_standard_descriptors();
  const os::Descriptor report = open_report(options);

  if (const std::optional<Result> obstacle =
          options.preflight ? find_obstacle(invocation) : std::nullopt) {
    const std::string why = obstacle->target.capability
                                ? report::check_as_text({*obstacle}, invocation.style)
                                : report::findings_as_text(obstacle->findings, invocation.style);
    tell("kernfit: the command was not started\n" + why);
    RunExplanation whole;
    whole.explanation.target = obstacle->target;
    whole.explanation.findings = obstacle->findings;
    save(report, report::run_as_json(nullptr, whole, {}), options);
    return kExitFails;
  }

  diagnose::WatchedRun watched;
  try {
    watched =
        diagnose::watch_command(options.command, invocation.environment, invocation.knowledge);
  } catch (const diagnose::CannotStart& error) {
    print_error(error.what());
    save(report, report::run_as_json(nullptr, {}, {}), options);
    return error.exit_code();
  }
  const Ending ending = ending_with_lost_output(watched);
  const bool may_matter = watched.record.ending.is_failure() ||
                          (watched.output && watched.output->may_show("cpu-fallback"));
  if (!may_matter && !report.is_open()) diagnose::end_like(ending);
  // In a child, so that no fault of kernfit's can change the command's exit status.
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      conclude_run(watched, report, invocation);
    } catch (const std::exception& error) {
      print_error(std::string("could not explain the run: ") + error.what());
    }
    ::_exit(0);
  }
  if (child > 0) ::waitpid(child, nullptr, 0);
  diagnose::end_like(ending);
}

}  // namespace kernfit::cli
