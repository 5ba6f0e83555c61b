// Logs, inventories, and what is typed into options and kernfit.toml.
#include "base/text.h"
#include "diagnose/causes/explain.h"
#include "diagnose/logs/gpu_mentions.h"
#include "diagnose/logs/json_text.h"
#include "diagnose/logs/log.h"
#include "engine/gate.h"
#include "harness.h"
#include "io/net/url.h"
#include "io/text_stream.h"
#include "report/explanation_report.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/host/selection.h"
#include "rules/judge.h"
#include "targets/clusters/cluster.h"
#include "targets/named_target.h"

namespace kernfit {
namespace {

void explain_log(std::string_view input) {
  const os::File file = os::File::in_memory(input);
  try {
    const Observations seen = diagnose::read_log(file, "log", built_in_knowledge());
    const Explanation explanation = diagnose::explain(seen, {}, built_in_knowledge());
    require_plain(report::explanation_as_text(explanation, seen, "", {false, true}));
    require_plain(report::explanation_as_json(explanation, seen, ""));
    require_plain(
        report::explanation_as_markdown(explanation, seen, "", {seen.user_names, seen.host_names}));
  } catch (const diagnose::NotALog&) {
    return;
  }
}

// Compiling the templates takes most of that target's time, so the steps before them get their own.
void clean_log(std::string_view input) {
  diagnose::Excerpt excerpt({"cuda error", "no kernel image"});
  std::string mark;
  const std::string text = io::decode_text(input, mark);
  if (diagnose::is_notebook(text)) {
    diagnose::read_notebook(
        text, [] { return std::string_view(); }, [&](std::string_view cell) { excerpt.add(cell); });
  } else {
    excerpt.add(text);
  }
  Observations seen;
  diagnose::read_gpu_mentions(diagnose::LogText(excerpt.finish()), built_in_knowledge(), seen);
}

void select_from_inventory(std::string_view input) {
  const std::string path = write_files({{"nodes", std::string(input)}}) + "/nodes";
  const std::vector<NodeGroup> groups = targets::read_inventories({path}, built_in_knowledge());
  std::vector<Result> results;
  for (const NodeGroup& group : groups) {
    results.push_back(rules::judge({}, group.target, group.findings, built_in_knowledge()));
    results.back().nodes = group.nodes;
  }
  require_plain(report::check_as_text(results, {false, true}));
  require_plain(report::selection_as_text(rules::select_nodes(groups, results)));
}

// The first letter says what the rest is.
void read_setting(std::string_view input) {
  if (input.empty()) return;
  const std::string text(input.substr(1));
  Target target = target_for(input);
  switch (input.front()) {
    case 'g':
      return judge_and_report({}, targets::read_gpu_option(text, built_in_knowledge()));
    case 'd':
      targets::apply_driver_option(text, built_in_knowledge(), target);
      return judge_and_report({}, target);
    case 't':
      targets::read_toolkit_option(text, built_in_knowledge());
      return;
    case 'p':
      targets::read_platform_option(text);
      return;
    case 'u':
      if (io::is_url(text)) io::shown_url(text);
      io::Url::parse(text.substr(0, text.find('\n'))).follow(text.substr(text.find('\n') + 1));
      return;
    default:
      engine::find_gate({write_files(split_input(input, "kernfit.toml"))}, built_in_knowledge());
  }
}

const FuzzTarget kLog("log", explain_log);
const FuzzTarget kLogText("log_text", clean_log);
const FuzzTarget kInventory("inventory", select_from_inventory);
const FuzzTarget kSettings("settings", read_setting);

}  // namespace
}  // namespace kernfit
