#include "diagnose/causes/log_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "rules/advice.h"

namespace kernfit {
namespace {

using Values = std::map<std::string, std::string>;

// The CUDA release that the driver would have to implement, if the log tells.
std::optional<ToolkitVersion> needed_cuda(const Sighting& sighting, const Incident& incident) {
  if (const auto stated = ToolkitVersion::parse(sighting.value("needed_cuda"))) return stated;
  for (const Sighting& each : incident.seen().sightings) {
    const std::optional<PtxVersion> ptx = PtxVersion::parse(each.value("ptx"));
    if (const Toolkit* toolkit = ptx ? incident.knowledge().toolkit_with_ptx(*ptx) : nullptr)
      return toolkit->version;
  }
  if (incident.holds("driver-behind")) return incident.program_cuda()->version;
  return std::nullopt;
}

std::optional<std::string> driver_upgrade(std::optional<ToolkitVersion> needed,
                                          const Incident& incident) {
  const Machine& machine = incident.machine();
  if (needed) return advise_newer_driver(machine, *needed, machine.driver_for(*needed));
  if (machine.is_tegra()) return "install a newer JetPack";
  if (!machine.last_cuda()) return "upgrade the driver";
  if (incident.driver_cuda() >= machine.last_cuda()) return std::nullopt;
  return fmt::format("upgrade the driver, but not past {}, the last for this GPU",
                     machine.architecture()->last_driver->str());
}

// Which CUDA has a library of that name, and in what package.
void add_library_values(const std::string& library, const Incident& incident, Values& values) {
  const std::vector<const Supply*> rows = incident.knowledge().software().supplies_of(library);
  const std::optional<ProgramCuda>& cuda = incident.program_cuda();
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

Values values_for(const Sighting& sighting, const Incident& incident) {
  Values values;
  for (const auto& [name, value] : sighting.values) values[name] = replace_all(value, "\n", "");
  if (const std::optional<Capability> gpu = incident.target().capability) {
    values["capability"] = gpu->str();
    values["sm"] = std::to_string(gpu->packed());
  }
  values.erase("driver_cuda");
  if (incident.driver_cuda()) values["driver_cuda"] = incident.driver_cuda()->str();
  if (!sighting.caller.empty() && sighting.caller != "torch") values["caller"] = sighting.caller;
  if (const std::optional<Arch> arch = incident.compiled_for()) {
    values["arch"] = Image{ImageKind::kCubin, *arch, Compression::kNone, {}}.arch_name();
    const Architecture* row = incident.knowledge().architecture(arch->capability);
    if (row != nullptr && row->capability == arch->capability)
      values["arch_toolkits"] = toolkits_for(*row);
  }
  const std::optional<ToolkitVersion> needed = needed_cuda(sighting, incident);
  if (needed) values["needed_cuda"] = needed->str();
  if (const auto upgrade = driver_upgrade(needed, incident)) values["upgrade_driver"] = *upgrade;
  if (incident.torch() != nullptr && incident.torch()->cuda)
    values["torch_cuda"] = incident.torch()->cuda->str();
  if (values.contains("library")) add_library_values(values["library"], incident, values);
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

std::vector<std::string> fixes_of(const Diagnosis& diagnosis, const Values& values,
                                  const Incident& incident) {
  constexpr std::size_t kMostFixes = 3;
  Texts texts;
  for (const auto& [condition, text] : diagnosis.fixes_if) {
    if (incident.holds(condition)) texts.push_back(text);
  }
  texts.insert(texts.end(), diagnosis.fixes.begin(), diagnosis.fixes.end());
  std::vector<std::string> fixes;
  for (const std::string& text : texts) {
    const std::optional<std::string> fix = fill(text, values, incident.knowledge().messages());
    if (fix && fixes.size() < kMostFixes) fixes.push_back(*fix);
  }
  return fixes;
}

std::vector<Evidence> quoted_lines(const Candidate& candidate, const Incident& incident) {
  constexpr std::size_t kMostLines = 3;
  std::map<std::size_t, std::string> lines;
  for (const Sighting* sighting : candidate.sightings) {
    if (lines.size() < kMostLines) lines.emplace(sighting->line.number, sighting->line.text);
  }
  for (const Condition& condition : candidate.diagnosis->likely_if) {
    const auto clue = incident.seen().clues.find(condition);
    if (clue != incident.seen().clues.end() && clue->second.number > 0 && lines.size() < kMostLines)
      lines.emplace(clue->second.number, clue->second.text);
  }
  std::vector<Evidence> evidence;
  evidence.reserve(lines.size());
  for (const auto& [number, text] : lines)
    evidence.push_back({fmt::format("line {}", number), text});
  return evidence;
}

}  // namespace

Finding word_finding(const Candidate& candidate, bool is_certain, const Incident& incident) {
  const Diagnosis& diagnosis = *candidate.diagnosis;
  const Sighting& sighting = *candidate.sightings.front();
  const Testimony& testimony = candidate.testimony;
  const Messages& messages = incident.knowledge().messages();
  const Values values = values_for(sighting, incident);

  // A narrower diagnosis knows better what failed than the log's list of packages does.
  const bool is_general = diagnosis.id == name_of(diagnosis.cause);
  const bool rules_speak = testimony.finding && (is_general || testimony.is_first_hand);
  Finding finding = rules_speak ? *testimony.finding : Finding();
  std::erase_if(finding.evidence, [](const Evidence& each) { return each.label == "you see"; });
  if (!rules_speak || !testimony.is_first_hand) {
    finding.basis = Basis::kObserved;
    finding.where = fmt::format("{}:{}", incident.seen().name, sighting.line.number);
  }
  if (!rules_speak) {
    finding.cause = diagnosis.cause;
    finding.summary = fill(diagnosis.summary, values, messages).value();
  }
  if (finding.verdict != Verdict::kPartial) finding.verdict = Verdict::kFails;
  // Of a nameless program, the rules cannot know whether its user can rebuild it.
  const bool is_nameless = finding.cause == Cause::kNoCodeForGpu && finding.component.empty();
  if (is_nameless || finding.fixes.empty()) finding.fixes = fixes_of(diagnosis, values, incident);
  const std::vector<Evidence> lines = quoted_lines(candidate, incident);
  finding.evidence.insert(finding.evidence.begin(), lines.begin(), lines.end());
  const bool is_about_compiler =
      diagnosis.cause == Cause::kCompilerTooOld || diagnosis.cause == Cause::kCompilerDroppedArch;
  if (is_general || testimony.is_first_hand ||
      (testimony.support > Support::kOpen && !is_about_compiler))
    finding.evidence.insert(finding.evidence.end(), testimony.remarks.begin(),
                            testimony.remarks.end());
  if (!is_certain)
    finding.evidence.push_back({"test", fill(diagnosis.test, values, messages).value()});
  return finding;
}

}  // namespace kernfit
