// Logs, inventories, and what is typed into options and kernfit.toml.
#include "files/temporary_file.h"
#include "files/url.h"
#include "harness.h"
#include "logs/log.h"
#include "model/text.h"
#include "readers/cluster.h"
#include "readers/gate.h"
#include "readers/named_target.h"
#include "report/explanation_report.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "rules/explain.h"
#include "rules/judge.h"
#include "rules/selection.h"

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
const FuzzTarget kInventory("inventory", select_from_inventory);
const FuzzTarget kSettings("settings", read_setting);

}  // namespace
}  // namespace kernfit
