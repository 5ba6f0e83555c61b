#include "report/explanation_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "remedy/render/sentences.h"
#include "report/markdown.h"
#include "report/text_report.h"
#include "report/wording.h"

namespace kernfit::report {
namespace {

constexpr std::string_view kIncomplete =
    "The log has more messages than kernfit keeps: explain the part around the failure again.";

std::string outcome_of(const Explanation& explanation) {
  if (explanation.findings.empty()) return "No GPU error found";
  if (explanation.certain) return "Cause found";
  const auto causes = std::ranges::count_if(
      explanation.findings, [](const Finding& each) { return each.cause != Cause::kNotChecked; });
  if (causes == 0) return "Not judged";
  return causes == 1 ? "Likely cause" : "Possible causes, likeliest first";
}

std::vector<std::string> facts_of(const Explanation& explanation, const Observations& seen) {
  const Target& target = explanation.target;
  std::vector<std::string> facts;
  if (target.capability) facts.push_back(target.describe_gpu());
  if (target.driver) facts.push_back("driver " + target.driver->str());
  if (target.driver_cuda) {
    const std::string ceiling = "up to CUDA " + target.driver_cuda->str();
    if (target.driver) facts.back() += " (" + ceiling + ")";
    if (!target.driver) facts.push_back("a driver for " + ceiling);
  }
  if (seen.toolkit) facts.push_back("toolkit " + seen.toolkit->str());
  if (seen.runtime) facts.push_back("CUDA runtime " + seen.runtime->str());
  for (const LoggedPackage& logged : seen.packages) {
    if (logged.package.name == "python") continue;
    std::string build = logged.cuda ? " for CUDA " + logged.cuda->str() : "";
    if (logged.lacks_cuda) build = " without CUDA";
    facts.push_back(logged.package.str() + (contains(logged.package.version, "+c") ? "" : build));
  }
  return facts;
}

std::string harmless_lines(const Explanation& explanation) {
  std::vector<std::string> numbers;
  numbers.reserve(explanation.harmless.size());
  for (const LogLine& line : explanation.harmless) numbers.push_back(std::to_string(line.number));
  return (numbers.size() == 1 ? "line " : "lines ") + join_at_most(numbers, 8);
}

std::string finding_as_markdown(const Finding& finding, const PrivateNames& names) {
  std::vector<std::string> lines;
  std::string points;
  if (finding.basis == Basis::kMeasured || (!finding.where.empty() && finding.where.line == 0))
    points = fmt::format("- **file:** {}\n", as_prose(redact(finding.where.str(), names)));
  for (const Evidence& evidence : finding.evidence) {
    const std::string text = redact(evidence.text, names);
    if (evidence.kind == Evidence::Kind::kLogLine) {
      lines.push_back(text);
    } else {
      points += fmt::format("- **{}:** {}\n", evidence.label, as_prose(text));
    }
  }
  std::string text = fmt::format("#### {} (`{}`)\n\n", as_prose(redact(finding.summary, names)),
                                 name_of(finding.cause));
  if (!lines.empty()) text += as_code_block(join(lines, "\n"));
  if (!points.empty()) text += points + "\n";
  for (const Plan& whole : finding.fixes) {
    Plan anywhere = whole;
    anywhere.python.clear();  // its path is private
    const std::string fix = redact(remedy::describe_plan(anywhere).text, names);
    const std::size_t end = fix.find('\n');
    text += fmt::format("**{}:** {}\n\n", &whole == finding.fixes.data() ? "Fix" : "Or",
                        as_prose(fix.substr(0, end)));
    if (end != std::string::npos) text += as_code_block(fix.substr(end + 1));
  }
  return text;
}

}  // namespace

std::string explanation_as_text(const Explanation& explanation, const Observations& seen,
                                const std::string& no_log, const TextStyle& style) {
  if (!no_log.empty()) return fmt::format("Nothing to explain: {} {}\n", escape(seen.name), no_log);
  const std::vector<std::string> facts = facts_of(explanation, seen);
  std::string text = style.paint(explanation.certain ? Verdict::kFails : Verdict::kUnknown,
                                 outcome_of(explanation));
  text += facts.empty() ? "\n" : "\nSeen: " + escape(join(facts, ", ")) + "\n";
  std::vector<Finding> findings = explanation.findings;
  std::set<std::string> shown;
  for (Finding& finding : findings) {
    std::erase_if(finding.evidence, [&](const Evidence& each) {
      return each.kind == Evidence::Kind::kLogLine && !shown.insert(each.label + each.text).second;
    });
    if (finding.where.path == seen.name && finding.where.line > 0) finding.where = {};
  }
  text += findings_as_text(findings, style);
  for (const MissingFact& fact : explanation.missing) {
    text += fmt::format("\nThe log does not say {}. This prints it:\n  {}\n", escape(fact.question),
                        escape(fact.command));
  }
  if (!explanation.harmless.empty())
    text += "\nHarmless warnings: " + harmless_lines(explanation) + "\n";
  if (style.verbose) {
    for (const LogLine& line : explanation.harmless)
      text += fmt::format("  line {:<3} {}\n", line.number, escape(line.text));
  }
  if (findings.empty() && seen.has("gpu-error")) {
    const LogLine& line = seen.clues.at("gpu-error");
    text += fmt::format("\nLine {} may be one that kernfit does not know:\n  {}\n", line.number,
                        escape(line.text));
  }
  if (findings.empty() && !seen.was_watched)
    text += "\nIf the program failed or stayed on the CPU, run kernfit in its environment.\n";
  if (!seen.is_complete) text += fmt::format("\n{}\n", kIncomplete);
  return text + help_hint(findings, style);
}

std::string explanation_as_markdown(const Explanation& explanation, const Observations& seen,
                                    const std::string& no_log, const PrivateNames& names) {
  if (!no_log.empty())
    return fmt::format("### kernfit: nothing to explain\n\nThe input {}.\n", no_log);
  std::string text = fmt::format("### kernfit: {}\n\n", outcome_of(explanation));
  const std::vector<std::string> facts = facts_of(explanation, seen);
  if (!facts.empty()) text += "Seen: " + as_prose(redact(join(facts, ", "), names)) + "\n\n";
  for (const Finding& finding : explanation.findings) text += finding_as_markdown(finding, names);
  for (const MissingFact& fact : explanation.missing)
    text += fmt::format("The log does not say {}. This prints it:\n\n{}", as_prose(fact.question),
                        as_code_block(fact.command));
  if (!seen.is_complete) text += std::string(kIncomplete) + "\n\n";
  text.pop_back();
  return text;
}

}  // namespace kernfit::report
