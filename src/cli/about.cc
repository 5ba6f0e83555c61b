// What kernfit tells about itself: `help`, `schema` and `--version`.
#include <fmt/format.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands.h"
#include "embedded/schema.h"
#include "report/help_report.h"
#include "report/json_report.h"

namespace kernfit::cli {
namespace {

// People paste "[no-driver]" from a report, and "(`no-driver`)" from its Markdown.
std::string plain_topic(std::string_view typed) {
  std::string topic = replace_all(to_lower(trim(typed)), "_", "-");
  std::erase_if(topic, [](char letter) { return contains("[]()`", {&letter, 1}); });
  return topic;
}

[[noreturn]] void refuse_topic(const std::string& topic, const std::vector<CauseHelp>& causes,
                               const Options& options) {
  std::vector<std::string_view> known;
  known.reserve(causes.size() + options.usages.size());
  for (const CauseHelp& help : causes) known.push_back(name_of(help.cause));
  for (const auto& [command, usage] : options.usages) known.emplace_back(command);
  Texts near;
  for (const std::string_view name : known) {
    if (topic.size() > 2 && contains(name, topic)) near.emplace_back(name);
  }
  if (const std::string_view nearest = nearest_word(topic, known); near.empty() && !nearest.empty())
    near.emplace_back(nearest);
  throw UsageError(fmt::format("no cause or command is called \"{}\"{}\n{}", topic,
                               near.empty() ? "" : "; did you mean " + join(near, " or ") + "?",
                               "kernfit help lists the causes, and kernfit --help the commands."));
}

}  // namespace

int run_help(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::vector<CauseHelp> causes = invocation.context.knowledge.cause_help();
  const std::string topic = plain_topic(options.topic);
  const CauseHelp* help =
      find_first(causes, [&](const CauseHelp& each) { return name_of(each.cause) == topic; });
  if (topic.empty()) {
    print(options.json ? report::causes_as_json(causes) : report::cause_list_as_text(causes));
  } else if (help != nullptr) {
    print(options.json ? report::causes_as_json({*help}) : report::cause_help_as_text(*help));
  } else if (const auto usage = options.usages.find(topic); usage != options.usages.end()) {
    print(options.json ? report::usage_as_json(topic, usage->second) : usage->second);
  } else {
    refuse_topic(topic, causes, options);
  }
  return kExitFine;
}

int run_schema(const Invocation& /*invocation*/) {
  print(std::string(embedded::kernfit_schema_json()));
  return kExitFine;
}

int run_version(const Invocation& invocation) {
  const Toolkit& newest = invocation.context.knowledge.toolkits().back();
  print(fmt::format("kernfit {}\ntables of {}, up to CUDA {} and driver {}\n", KERNFIT_VERSION,
                    invocation.context.knowledge.date(), newest.version.str(),
                    newest.driver.on_linux.branch()));
  if (const std::string& folder = invocation.options.data.value_or(""); !folder.empty())
    print("with the overlay " + report::escape(folder) + "\n");
  return kExitFine;
}

}  // namespace kernfit::cli
