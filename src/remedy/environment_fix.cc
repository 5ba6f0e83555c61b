#include "remedy/environment_fix.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "rules/context.h"

namespace kernfit::remedy {
namespace {

// So that they work without activating it.
std::string for_environment(std::string command, const std::string& environment) {
  static const RE2 kPip(R"((^|[^v] )pip (un)?install)");
  if (environment.empty()) return command;
  std::string python = environment + "/bin/python";
  if (!std::filesystem::exists(python)) python += "3";
  if (!std::filesystem::exists(python)) return command;
  for (const std::string verb : {"uv pip install", "uv pip uninstall"})
    command = replace_all(command, verb, join({verb, "--python", shell_quote(python)}, " "));
  for (const std::string verb : {"conda install", "conda remove"})
    command = replace_all(command, verb, join({verb, "--prefix", shell_quote(environment)}, " "));
  RE2::Replace(&command, kPip,
               "\\1" + replace_all(shell_quote(python), "\\", "\\\\") + " -m pip \\2install");
  return command;
}

std::vector<std::string> commands_in(const std::string& fix, const std::string& environment) {
  static const RE2 kCommand(
      R"((\w+=('[^']*'|\S*) )*(pip|uv|conda|export|unset|apt-get) (un)?(install|remove|pip|LD_|CUDA_).*)");
  const std::string joined = replace_all(fix, " \\\n   ", "");
  std::vector<std::string> commands;
  for (const std::string_view line : split(joined, '\n')) {
    if (RE2::FullMatch(std::string(line), kCommand))
      commands.push_back(for_environment(std::string(line), environment));
  }
  return commands;
}

// Whether one of the commands installs or removes that package itself.
bool replaces_package(const Texts& commands, const std::string& component) {
  const RE2 name(" '?" + RE2::QuoteMeta(component.substr(0, component.find(' '))) + "($|[ =<>'[])");
  return std::ranges::any_of(
      commands, [&](const std::string& each) { return RE2::PartialMatch(each, name); });
}

class CommandCollector {
 public:
  // Whether the plan has commands for this fault.
  bool add(Finding remedy, const std::string& environment) {
    // A change of driver comes last.
    move_to_front(remedy.fixes,
                  [](const std::string& fix) { return !commands_in(fix, "").empty(); });
    Texts commands =
        remedy.fixes.empty() ? Texts() : commands_in(remedy.fixes.front(), environment);
    const bool has_commands = !commands.empty();
    std::erase_if(commands, [&](const std::string& each) { return known_.contains(each); });
    // A second build of one package would undo the first.
    const bool is_undoing = !commands.empty() && replaces_package(commands, remedy.component) &&
                            !replaced_.insert(remedy.component).second;
    const bool is_mended = has_commands && !is_undoing;
    const bool adds_commands = is_mended && !commands.empty();
    if (adds_commands) {
      known_.insert(commands.begin(), commands.end());
      plan_.commands.insert(plan_.commands.end(), commands.begin(), commands.end());
    }
    if (shown_.emplace(remedy.summary, is_mended).second || adds_commands) {
      // What was not checked has only its reason to show.
      if (has_commands || remedy.verdict != Verdict::kUnknown) remedy.evidence.clear();
      if (is_undoing)
        remedy.evidence = {{"why", "its command would undo another: check again after that one"}};
      if (is_mended) remedy.verdict = Verdict::kRuns;
      plan_.remedies.push_back(std::move(remedy));
    }
    return is_mended;
  }

  EnvironmentPlan& plan() { return plan_; }

 private:
  EnvironmentPlan plan_;
  std::set<std::string> known_;
  std::set<std::string> replaced_;
  std::set<std::pair<std::string, bool>> shown_;
};

void expect_mended(CommandCollector& collector, Result& result) {
  std::map<std::string, Verdict> mended;  // what each component is left with
  std::vector<Finding> left;
  for (Finding& finding : result.findings) {
    if (finding.verdict < Verdict::kJit && finding.declaration.empty() &&
        collector.add(finding, result.environment)) {
      mended.emplace(finding.component, Verdict::kRuns);
    } else {
      left.push_back(std::move(finding));
    }
  }
  result.findings = std::move(left);
  if (mended.empty()) return;
  for (const Finding& finding : result.findings) {
    if (const auto own = mended.find(finding.component); own != mended.end())
      own->second = std::min(own->second, finding.verdict);
  }
  for (Part& part : result.parts) {
    if (mended.contains(part.name))
      part.verdict = std::min(mended.at(part.name), Verdict::kUnknown);
  }
  result.verdict = worst_verdict(result.findings, Verdict::kRuns);
}

}  // namespace

EnvironmentPlan plan_commands(std::vector<Result>& results) {
  CommandCollector collector;
  for (Result& result : results) expect_mended(collector, result);
  if (collector.plan().commands.empty()) return collector.plan();
  for (Result& result : results) {
    result.is_expected_to_run = result.verdict >= Verdict::kJit;
    result.verdict = std::min(result.verdict, Verdict::kUnknown);
    result.findings.push_back(rules::make_finding(Cause::kNotChecked, Verdict::kUnknown,
                                                  "what the commands install was not checked"));
    result.findings.back().basis = Basis::kDeclared;
    result.findings.back().fixes = {"run them, and check again"};
  }
  return collector.plan();
}

}  // namespace kernfit::remedy
