#include "engine/run.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/causes/explain.h"
#include "diagnose/causes/ranking.h"
#include "diagnose/causes/run_explanation.h"
#include "engine/targets.h"
#include "rules/host/host_report.h"
#include "rules/host/visible_devices.h"
#include "subjects/run_subjects.h"
#include "targets/host.h"
#include "targets/named_target.h"

namespace kernfit::engine {
namespace {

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

// The driver's log also has errors that the program recovered from, so it is used only where the
// output shows no cause.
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
                               const Context& context) {
  const Knowledge& knowledge = context.knowledge;
  const bool has_error = diagnose::find_lead(seen, knowledge) != nullptr || seen.has("gpu-error") ||
                         run.ending.exit_code == 0;
  // Without a GPU error in the output, a broken package in the environment is probably not the
  // cause.
  Stack stack = subjects::is_python(program) && !has_error
                    ? Stack()
                    : subjects::read_program(program, knowledge);
  diagnose::keep_what_was_loaded(run, seen, stack);
  std::optional<HostReport> report;
  if (has_error || !stack.components.empty()) {
    const Host host = targets::read_host(
        {subjects::driver_variables_of(program), context.driver_timeout, ""}, knowledge);
    report = rules::judge_host(host, knowledge);
    diagnose::assume_host(host, *report, seen);
  }
  seen.machine = complete_target(seen.machine, stack, {}, context);
  seen.machine.jit = targets::read_jit_switches(subjects::variables_of(program));
  diagnose::assume_run(run, knowledge, seen);
  return diagnose::explain_run(
      seen, {stack.components.empty() ? nullptr : &stack, report ? &*report : nullptr, &run},
      knowledge);
}

}  // namespace

std::optional<Result> find_obstacle(const RunRequest& request, const Context& context) {
  const std::optional<SeenProgram> program =
      subjects::program_of(request.command, context.environment);
  if (!program) return std::nullopt;
  const Stack stack = subjects::read_program(*program, context.knowledge);
  if (stack.components.empty()) return std::nullopt;
  ChosenTargets chosen = choose_targets({}, context);
  if (chosen.targets.empty()) chosen.targets.emplace_back();
  std::vector<Result> results = judge_targets(
      stack, complete_targets(chosen.targets, stack, {}, context), chosen, context.knowledge);
  if (!fails_everywhere(results)) return std::nullopt;
  std::erase_if(results.front().findings,
                [](const Finding& each) { return each.verdict != Verdict::kFails; });
  return results.front();
}

diagnose::WatchedRun watch(const RunRequest& request, const Context& context) {
  return diagnose::watch_command(request.command, context.environment, context.knowledge);
}

bool may_need_explanation(const diagnose::WatchedRun& watched, const Context& context) {
  if (watched.record.ending.is_failure()) return true;
  // Another job may be busy on a GPU that this one was not given.
  RunRecord run = watched.record;
  keep_visible_gpus(context.environment, run);
  return diagnose::has_left_gpu_idle(run, context.knowledge) ||
         (watched.output && watched.output->may_show("cpu-fallback"));
}

RunReport explain_run(diagnose::WatchedRun& watched, const RunRequest& request,
                      const Context& context) {
  const Knowledge& knowledge = context.knowledge;
  RunRecord& run = watched.record;
  // The command's own program stands in for a process that ended too soon to be seen.
  if (auto first = subjects::program_of(request.command, context.environment))
    run.programs.insert(run.programs.begin(), std::move(*first));
  const SeenProgram* program = subjects::main_program(run.programs, knowledge);
  if (program != nullptr) keep_visible_gpus(subjects::variables_of(*program), run);
  RunReport report{{}, read_output(watched, knowledge)};
  if (program == nullptr || !diagnose::deserves_explanation(run, report.seen, knowledge))
    return report;
  report.whole = explain_failure(*program, run, report.seen, context);
  report.is_worth_telling = !report.whole.explanation.findings.empty() ||
                            report.seen.has("gpu-error") || run.ending.exit_code == 0;
  return report;
}

}  // namespace kernfit::engine
