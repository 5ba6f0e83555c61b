// The tables of --data, and what the rules do with any that are accepted.
#include "diagnose/causes/explain.h"
#include "diagnose/logs/log.h"
#include "harness.h"
#include "knowledge/build_component.h"
#include "knowledge/gpu_names.h"
#include "knowledge/rows/row.h"
#include "report/explanation_report.h"
#include "report/help_report.h"
#include "report/text_report.h"
#include "rules/judge.h"

namespace kernfit {
namespace {

// An overlay is its own log: it holds the texts of its templates.
void explain_with(const Knowledge& tables, std::string_view log) {
  const os::File file = os::File::in_memory(log);
  try {
    const Observations seen = diagnose::read_log(file, "log", tables);
    require_plain(
        report::explanation_as_text(diagnose::explain(seen, {}, tables), seen, "", {false, true}));
  } catch (const diagnose::NotALog&) {
    return;
  }
}

void judge_with(const Knowledge& tables, Target target) {
  Stack stack;
  stack.components = {
      component_of(tables.catalogue().builds.back(), Location("requirements.txt"), tables)};
  // New rows are the first of the GPUs, and mostly the last of the architectures.
  for (const Capability capability :
       {tables.gpus().front().capability, tables.architectures().back().capability}) {
    target.capability = capability;
    require_plain(report::check_as_text({rules::judge(stack, target, {}, tables)}, {false, true}));
  }
  match_gpu_name(tables.gpus().front().name, tables);
  for (const CauseHelp& help : tables.cause_help()) require_plain(report::cause_help_as_text(help));
}

void use_overlay(std::string_view input) {
  std::vector<OverlayFile> files;
  for (InputFile& file : split_input(input, "gpus.toml"))
    files.push_back({std::move(file.name), std::move(file.bytes)});
  std::optional<Knowledge> tables;
  try {
    tables.emplace(files);
  } catch (const TableError&) {
    return;
  }
  judge_with(*tables, target_for(input));
  explain_with(*tables, input);
}

const FuzzTarget kOverlay("overlay", use_overlay);

}  // namespace
}  // namespace kernfit
