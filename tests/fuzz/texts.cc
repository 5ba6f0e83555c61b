// Logs, inventories, and what is typed into options and kernfit.toml.
#include "base/text.h"
#include "diagnose/causes/explain.h"
#include "diagnose/logs/gpu_mentions.h"
#include "diagnose/logs/json_text.h"
#include "diagnose/logs/log.h"
#include "harness.h"
#include "io/net/url.h"
#include "io/temporary_file.h"
#include "io/text_stream.h"
#include "report/explanation_report.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/host/selection.h"
#include "rules/judge.h"
#include "targets/clusters/cluster.h"
#include "targets/gate.h"
#include "targets/named_target.h"

namespace kernfit {
namespace {

void explain_log(std::string_view input) {
  TemporaryFile file = TemporaryFile::in_memory();
  file.write(input);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  try {
    const Observations seen = read_log(file.descriptor(), "log", knowledge());
    const Explanation explanation = explain(seen, {}, knowledge());
    require_plain(explanation_as_text(explanation, seen, "", {false, true}));
    require_plain(explanation_as_json(explanation, seen, ""));
    require_plain(
        explanation_as_markdown(explanation, seen, "", {seen.user_names, seen.host_names}));
  } catch (const NotALog&) {
    return;
  }
}

// Compiling the templates takes most of that target's time, so the steps before them get their own.
void clean_log(std::string_view input) {
  Excerpt excerpt({"cuda error", "no kernel image"});
  std::string mark;
  const std::string text = decode_text(input, mark);
  if (is_notebook(text)) {
    read_notebook(
        text, [] { return std::string_view(); }, [&](std::string_view cell) { excerpt.add(cell); });
  } else {
    excerpt.add(text);
  }
  Observations seen;
  read_gpu_mentions(LogText(excerpt.finish()), knowledge(), seen);
}

void select_from_inventory(std::string_view input) {
  const std::string path = write_files({{"nodes", std::string(input)}}) + "/nodes";
  const std::vector<NodeGroup> groups = read_inventories({path}, knowledge());
  std::vector<Result> results;
  for (const NodeGroup& group : groups) {
    results.push_back(judge({}, group.target, group.findings, knowledge()));
    results.back().nodes = group.nodes;
  }
  require_plain(check_as_text(results, {false, true}));
  require_plain(selection_as_text(select_nodes(groups, results)));
}

// The first letter says what the rest is.
void read_setting(std::string_view input) {
  if (input.empty()) return;
  const std::string text(input.substr(1));
  Target target = target_for(input);
  switch (input.front()) {
    case 'g':
      return judge_and_report({}, read_gpu_option(text, knowledge()));
    case 'd':
      apply_driver_option(text, knowledge(), target);
      return judge_and_report({}, target);
    case 't':
      read_toolkit_option(text, knowledge());
      return;
    case 'p':
      read_platform_option(text);
      return;
    case 'u':
      if (is_url(text)) shown_url(text);
      Url::parse(text.substr(0, text.find('\n'))).follow(text.substr(text.find('\n') + 1));
      return;
    default:
      find_gate({write_files(split_input(input, "kernfit.toml"))}, knowledge());
  }
}

const FuzzTarget kLog("log", explain_log);
const FuzzTarget kLogText("log_text", clean_log);
const FuzzTarget kInventory("inventory", select_from_inventory);
const FuzzTarget kSettings("settings", read_setting);

}  // namespace
}  // namespace kernfit
