#include "rules/host/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/text.h"

namespace kernfit::rules {
namespace {

using Groups = std::vector<const NodeGroup*>;
using Names = std::vector<std::string>;

// Kubernetes allows nothing else in names and labels, so nothing else may reach the YAML.
std::string in_quotes(std::string text) {
  std::erase_if(text, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 && !contains("-_./", {&letter, 1});
  });
  return '"' + text + '"';
}

std::string yaml_condition(const std::string& key, const Names& values) {
  Names quoted;
  for (const std::string& value : values) quoted.push_back(in_quotes(value));
  return fmt::format("        - {{key: {}, operator: In, values: [{}]}}\n", key,
                     join(quoted, ", "));
}

// Whether a group records this label whenever its nodes have it. If it lacks any other label, its
// nodes may still have that.
bool is_always_recorded(const std::string& label) {
  return label == "kubernetes.io/arch" ||
         (label.starts_with("nvidia.com/") && !label.starts_with("nvidia.com/mig-"));
}

// Whether the group's labels select no node of a failing group.
bool is_set_apart(const NodeGroup& group, const Groups& failing) {
  const auto differs_from = [&](const NodeGroup* other) {
    return std::ranges::any_of(group.labels, [&](const auto& label) {
      const auto found = other->labels.find(label.first);
      return found == other->labels.end() ? is_always_recorded(label.first)
                                          : found->second != label.second;
    });
  };
  return group.scheduler == Scheduler::kKubernetes && std::ranges::all_of(failing, differs_from);
}

constexpr std::string_view kLabelTerm = "      - matchExpressions:\n";

// A node without the hostname's label is chosen by its name, and such a term takes only one.
std::string terms_for_each_node(const Groups& passing, const Names& able) {
  std::unordered_set<std::string_view> left(able.begin(), able.end());
  Names hostnames;
  std::string by_name;
  for (const NodeGroup* group : passing) {
    for (const std::string& node : group->nodes) {
      if (left.erase(node) == 0) continue;
      if (group->hostnames.contains(node)) {
        hostnames.push_back(group->hostnames.at(node));
      } else if (group->scheduler == Scheduler::kKubernetes) {
        by_name += "      - matchFields:\n" + yaml_condition("metadata.name", {node});
      } else {
        hostnames.push_back(node);
      }
    }
  }
  if (hostnames.empty()) return by_name;
  return std::string(kLabelTerm) + yaml_condition("kubernetes.io/hostname", hostnames) + by_name;
}

std::string node_affinity(const Groups& passing, const Groups& failing, const Names& able) {
  std::string text =
      "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      "
      "nodeSelectorTerms:\n";
  if (!std::ranges::all_of(passing,
                           [&](const NodeGroup* each) { return is_set_apart(*each, failing); }))
    return text + terms_for_each_node(passing, able);
  for (const NodeGroup* group : passing) {
    text += kLabelTerm;
    // Every label that the verdict rests on; the driver's older three say the same as its one.
    const bool has_whole_driver = group->labels.contains("nvidia.com/cuda.driver-version.full");
    for (const auto& [key, value] : group->labels) {
      if (!has_whole_driver || !key.starts_with("nvidia.com/cuda.driver."))
        text += yaml_condition(key, {value});
    }
  }
  return text;
}

std::string slurm_option(const Groups& passing, const Groups& failing, const Selection& selection,
                         const Names& foreign) {
  const auto type_of = [](const NodeGroup* group) {
    return group->labels.contains("gres") ? group->labels.at("gres") : "";
  };
  std::set<std::string> types;
  for (const NodeGroup* group : passing) types.insert(type_of(group));
  const std::string& type = *types.begin();
  const bool type_tells = !type.empty() && std::ranges::count(failing, type, type_of) == 0;
  // Only the type can choose among the GPUs of one node.
  if (type_tells && (types.size() == 1 || selection.able.empty()))
    return shell_quote("--gres=gpu:" + type + ":1");
  std::set<std::string> excluded(selection.unable.begin(), selection.unable.end());
  excluded.insert(foreign.begin(), foreign.end());
  // A node that also has another maker's GPU cannot be trusted with a request for any.
  const auto is_left = [&](const std::string& node) { return !excluded.contains(node); };
  if (std::ranges::none_of(selection.able, is_left)) return "";
  return "--exclude=" + shell_quote(as_host_list({excluded.begin(), excluded.end()}));
}

}  // namespace

Selection select_nodes(const std::vector<NodeGroup>& groups, const std::vector<Result>& results) {
  Groups passing;
  Groups failing;
  for (std::size_t i = 0; i < groups.size(); ++i)
    (results[i].verdict >= Verdict::kJit ? passing : failing).push_back(&groups[i]);
  Selection selection;
  std::unordered_set<std::string_view> met;
  for (const auto& [some, names] :
       {std::pair(&failing, &selection.unable), std::pair(&passing, &selection.able)}) {
    for (const NodeGroup* group : *some) {
      for (const std::string& node : group->nodes) {
        if (met.insert(node).second) names->push_back(node);
      }
    }
  }
  Names foreign;
  for (const NodeGroup& group : groups)
    foreign.insert(foreign.end(), group.foreign_nodes.begin(), group.foreign_nodes.end());
  if (passing.empty() || (failing.empty() && foreign.empty()) ||
      !std::ranges::all_of(groups, &NodeGroup::has_real_names))
    return selection;
  const auto has = [&](Scheduler scheduler) {
    return std::ranges::count(groups, scheduler, &NodeGroup::scheduler) > 0;
  };
  if (has(Scheduler::kSlurm) || has(Scheduler::kNone))
    selection.slurm_option = slurm_option(passing, failing, selection, foreign);
  if ((has(Scheduler::kKubernetes) || has(Scheduler::kNone)) && !selection.able.empty())
    selection.node_affinity = node_affinity(passing, failing, selection.able);
  return selection;
}

}  // namespace kernfit::rules
