#include "diagnose/causes/log_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "knowledge/written_fix.h"
#include "rules/advice.h"

namespace kernfit::diagnose {
namespace {

using Values = std::map<std::string, std::string>;

// The CUDA release that the driver would have to implement, if the log tells.
std::optional<ToolkitVersion> needed_cuda(const Occurrence& occurrence, const Failure& failure) {
  if (const auto stated = ToolkitVersion::parse(occurrence.value("needed_cuda"))) return stated;
  for (const Occurrence& each : failure.seen().occurrences) {
    const std::optional<PtxVersion> ptx = PtxVersion::parse(each.value("ptx"));
    if (const Toolkit* toolkit = ptx ? failure.knowledge().toolkit_with_ptx(*ptx) : nullptr)
      return toolkit->version;
  }
  if (failure.holds("driver-behind")) return failure.program_cuda()->version;
  return std::nullopt;
}

std::optional<Plan> driver_upgrade(std::optional<ToolkitVersion> needed, const Failure& failure) {
  const rules::Machine& machine = failure.machine();
  if (needed) return rules::advise_newer_driver(machine, *needed, machine.driver_for(*needed));
  if (machine.is_tegra() || !machine.last_cuda()) return plan_of(ChangeDriver{machine.is_tegra()});
  if (failure.driver_cuda() >= machine.last_cuda()) return std::nullopt;
  return plan_of(ChangeDriver{.last = machine.architecture()->last_driver});
}

// Which CUDA has a library of that name, and in what package.
void add_library_values(const std::string& library, const Failure& failure, Values& values) {
  const std::vector<const Supply*> rows = failure.knowledge().software().supplies_of(library);
  const std::optional<ProgramCuda>& cuda = failure.program_cuda();
  const auto* suited = find_first(rows, [&](const Supply* row) {
    return !row->pip.empty() && (rows.size() == 1 || (cuda && row->toolkits.holds(cuda->version)));
  });
  if (suited != nullptr) {
    const Supply& row = **suited;
    values["library_package"] =
        shell_quote(row.name == "cudnn" ? fmt::format("{}=={}.*", row.pip, row.number) : row.pip);
  }
  if (!rows.empty() && rows.front()->number == "{cuda}") {
    values["library_cuda"] = library.substr(library.find(".so.") + 4);
    return;
  }
  std::set<int> majors;
  for (const Supply* row : rows) majors.insert(row->toolkits.from.value_or(ToolkitVersion{}).major);
  if (majors.size() != 1 || *majors.begin() == 0 || rows.front()->name == "cudnn") return;
  values["library_cuda"] = std::to_string(*majors.begin());
}

Values values_for(const Occurrence& occurrence, const Failure& failure) {
  Values values;
  for (const auto& [name, value] : occurrence.values) values[name] = replace_all(value, "\n", "");
  if (const std::optional<Capability> gpu = failure.target().capability) {
    values["capability"] = gpu->str();
    values["sm"] = std::to_string(gpu->packed());
  }
  values.erase("driver_cuda");
  if (failure.driver_cuda()) values["driver_cuda"] = failure.driver_cuda()->str();
  if (!occurrence.caller.empty() && occurrence.caller != "torch")
    values["caller"] = occurrence.caller;
  if (const std::optional<Arch> arch = failure.compiled_for()) {
    values["arch"] = CodeImage{ImageKind::kCubin, *arch, Compression::kNone, {}}.arch_name();
    const Architecture* row = failure.knowledge().architecture(arch->capability);
    if (row != nullptr && row->capability == arch->capability)
      values["arch_toolkits"] = rules::toolkits_for(*row).str();
  }
  const std::optional<ToolkitVersion> needed = needed_cuda(occurrence, failure);
  if (needed) values["needed_cuda"] = needed->str();

  if (failure.torch() != nullptr && failure.torch()->cuda)
    values["torch_cuda"] = failure.torch()->cuda->str();
  if (values.contains("library")) add_library_values(values["library"], failure, values);
  return values;
}

// Nothing if a value is lacking for which the tables have no general wording.
std::optional<std::string> fill(std::string_view text, const Values& values,
                                const Messages& messages) {
  std::string filled;
  for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const std::size_t close = text.find('}', open);
    const std::string name(text.substr(open + 1, close - open - 1));
    const std::string& value = values.contains(name) && !values.at(name).empty()
                                   ? values.at(name)
                                   : messages.placeholders.at(name).otherwise;
    if (value.empty()) return std::nullopt;
    filled.append(text.substr(0, open)).append(value);
    text.remove_prefix(close + 1);
  }
  return filled.append(text);
}

// The plan of a row's fix, or nothing if the log lacks a value for it. Some placeholders stand for
// a whole step, and the row's text then goes around that step.
std::optional<Plan> plan_from(std::string_view text, const Occurrence& occurrence,
                              const Values& values, const Failure& failure) {
  const Messages& messages = failure.knowledge().messages();
  const std::array<std::pair<std::string_view, std::optional<Plan>>, 3> steps = {
      {{"{upgrade_driver}", driver_upgrade(needed_cuda(occurrence, failure), failure)},
       {"{stop_holders}", plan_of(StopOthers{.are_seen = true})},
       {"{stop_others}", plan_of(StopOthers{})}}};
  for (const auto& [placeholder, plan] : steps) {
    const std::size_t at = text.find(placeholder);
    if (at == std::string_view::npos || !plan) continue;
    const auto preface = fill(text.substr(0, at), values, messages);
    const std::string rest =
        replace_all(text.substr(at + placeholder.size()), "{upgrade_driver}", "upgrade the driver");
    const auto remark = fill(rest, values, messages);
    if (preface && remark) return Plan{plan->steps, *preface, *remark};
  }
  const std::optional<std::string> filled = fill(text, values, messages);
  return filled ? std::optional(read_written_fix(*filled)) : std::nullopt;
}

std::vector<Plan> fixes_of(const Diagnosis& diagnosis, const Occurrence& occurrence,
                           const Values& values, const Failure& failure) {
  constexpr std::size_t kMostFixes = 3;
  Texts texts;
  for (const auto& [condition, text] : diagnosis.fixes_if) {
    if (failure.holds(condition)) texts.push_back(text);
  }
  texts.insert(texts.end(), diagnosis.fixes.begin(), diagnosis.fixes.end());
  std::vector<Plan> fixes;
  for (const std::string& text : texts) {
    const std::optional<Plan> fix = plan_from(text, occurrence, values, failure);
    if (fix && fixes.size() < kMostFixes) fixes.push_back(*fix);
  }
  return fixes;
}

std::vector<Evidence> quoted_lines(const Candidate& candidate, const Failure& failure) {
  constexpr std::size_t kMostLines = 3;
  std::map<std::size_t, std::string> lines;
  for (const Occurrence* occurrence : candidate.occurrences) {
    if (lines.size() < kMostLines) lines.emplace(occurrence->line.number, occurrence->line.text);
  }
  for (const Condition& condition : candidate.diagnosis->likely_if) {
    const auto clue = failure.seen().clues.find(condition);
    if (clue != failure.seen().clues.end() && clue->second.number > 0 && lines.size() < kMostLines)
      lines.emplace(clue->second.number, clue->second.text);
  }
  std::vector<Evidence> evidence;
  evidence.reserve(lines.size());
  for (const auto& [number, text] : lines)
    evidence.push_back({fmt::format("line {}", number), text, Evidence::Kind::kLogLine});
  return evidence;
}

}  // namespace

Finding word_finding(const Candidate& candidate, bool is_certain, const Failure& failure) {
  const Diagnosis& diagnosis = *candidate.diagnosis;
  const Occurrence& occurrence = *candidate.occurrences.front();
  const Assessment& assessment = candidate.assessment;
  const Messages& messages = failure.knowledge().messages();
  const Values values = values_for(occurrence, failure);

  // The rules' finding is used for a general diagnosis, or if it rests on files that were read.
  // Otherwise the narrower diagnosis says better what failed.
  const bool is_general = diagnosis.id == name_of(diagnosis.cause);
  const bool rules_speak = assessment.finding && (is_general || assessment.is_first_hand);
  Finding finding = rules_speak ? *assessment.finding : Finding();
  std::erase_if(finding.evidence,
                [](const Evidence& each) { return each.kind == Evidence::Kind::kSymptom; });
  if (!rules_speak || !assessment.is_first_hand) {
    finding.basis = Basis::kObserved;
    finding.where = {failure.seen().name, occurrence.line.number};
  }
  if (!rules_speak) {
    finding.cause = diagnosis.cause;
    finding.summary = fill(diagnosis.summary, values, messages).value();
  }
  if (finding.verdict != Verdict::kPartial) finding.verdict = Verdict::kFails;
  // The rules cannot know whether the user can rebuild a program that the log does not name, so the
  // table's fixes are used.
  const bool is_nameless = finding.cause == Cause::kNoCodeForGpu && finding.component.empty();
  if (is_nameless || finding.fixes.empty())
    finding.fixes = fixes_of(diagnosis, occurrence, values, failure);
  const std::vector<Evidence> lines = quoted_lines(candidate, failure);
  finding.evidence.insert(finding.evidence.begin(), lines.begin(), lines.end());
  const bool is_about_compiler =
      diagnosis.cause == Cause::kCompilerTooOld || diagnosis.cause == Cause::kCompilerDroppedArch;
  if (is_general || assessment.is_first_hand ||
      (assessment.support > Support::kOpen && !is_about_compiler))
    finding.evidence.insert(finding.evidence.end(), assessment.remarks.begin(),
                            assessment.remarks.end());
  if (!is_certain)
    finding.evidence.push_back(Evidence::test(fill(diagnosis.test, values, messages).value()));
  return finding;
}

}  // namespace kernfit::diagnose
