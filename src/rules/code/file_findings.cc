#include "rules/code/file_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "rules/advice.h"
#include "rules/code/code_findings.h"
#include "rules/code/deciding_modules.h"
#include "rules/code/device_links.h"
#include "rules/code/library_limits.h"
#include "rules/host/driver_findings.h"
#include "rules/packages/cudnn_advice.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

// "torch 2.4.1", "libfoo.so", or "libcudnn_ops.so.9 (cuDNN 9.19.0)".
std::string display_name(const Component& component,
                         const std::optional<LibraryIdentity>& library) {
  const std::string name = component.str();
  const bool name_says_it_all =
      component.package || !library || contains(name, library->version.str());
  return name_says_it_all ? name : fmt::format("{} ({})", name, library->str());
}

bool lacks_code(const Finding& finding) {
  return finding.cause == Cause::kNoCodeForGpu && finding.verdict == Verdict::kFails;
}

std::vector<Finding> judge_piece(const CodeContext& code) {
  const Machine& machine = code.context.machine;
  std::vector<Finding> findings = judge_code(code);
  if (std::optional<Finding> too_old = judge_driver_for_toolkit(code)) {
    // The runtime does not start, so the driver's other shortcomings are only after-effects.
    if (too_old->verdict == Verdict::kFails) {
      std::erase_if(findings,
                    [](const Finding& other) { return other.cause != Cause::kNoCodeForGpu; });
    }
    // If the toolkit has dropped the GPU, a newer driver cannot help, and only an older build is
    // offered.
    const std::optional<Plan> older_build = advise_older_build(code);
    const std::optional<ToolkitVersion> last =
        machine.architecture() != nullptr ? machine.architecture()->last_toolkit : std::nullopt;
    if (older_build && last && code.toolkit > last && std::ranges::any_of(findings, lacks_code))
      too_old->fixes = {*older_build};
    findings.push_back(std::move(*too_old));
  }
  if (std::optional<Finding> limit = judge_library_limits(code)) {
    std::optional<Plan> release = advise_older_cudnn(code);
    if (!release) release = advise_other_release(code.context);
    if (release) limit->fixes = {std::move(*release)};
    const auto no_code = std::ranges::find_if(findings, lacks_code);
    if (no_code == findings.end()) {
      findings.push_back(std::move(*limit));
    } else if (limit->verdict == Verdict::kFails) {
      no_code->fixes = limit->fixes;  // the table knows which release to take
    }
  }
  // A slow start is not worth reporting for code that fails anyway.
  if (worst_verdict(findings, Verdict::kRuns) == Verdict::kFails) {
    std::erase_if(findings, [](const Finding& other) { return other.verdict == Verdict::kJit; });
  }
  return findings;
}

// Whether a framework links this library only for a few functions that need newer GPUs anyway, as
// with cuSPARSELt.
bool is_accessory(const Binary& binary, const Context& context) {
  const Component* importer =
      context.component.brought_by.empty() ? &context.component : context.importer();
  if (importer == nullptr || !importer->package || context.software().is_supplier(importer->name))
    return false;
  const Family* family = context.software().family_of_file(file_name(binary.path));
  return family != nullptr && family->accessory;
}

// A package such as vLLM chooses among whole files too. One that is narrower than another of the
// same package serves some GPUs only, and is not missed on the rest.
// That does not hold for one that the others link, such as libtorch_cuda.so.
bool is_optional_backend(const Binary& binary, const Context& context) {
  if (!binary.library || context.machine.knowledge().library(binary.library->name)->nvidia ||
      width(binary) >= context.neighbours->widest_file(context.component, *binary.library))
    return false;
  const auto links_it = [&](const Binary& other) {
    return other.has_code() && std::ranges::count(other.needed, file_name(binary.path)) > 0;
  };
  const auto holds_one = [&](const Component& each) {
    return std::ranges::any_of(each.binaries, links_it);
  };
  return !holds_one(context.component) &&
         (context.component.package || context.find_neighbour(holds_one) == nullptr);
}

// On some GPUs the framework prefers other kernels, and keeps this file for the rare cases.
void allow_for_fallback(const Binary& binary, const Context& context,
                        std::vector<Finding>& findings) {
  const Component& component = context.component;
  if (!component.framework) return;
  const Fallback* row = find_first(context.software().fallbacks, [&](const Fallback& each) {
    return each.releases.hold(component.framework->name, component.package->version) &&
           matches_any({each.file}, std::string(file_name(binary.path)));
  });
  if (row == nullptr) return;
  const bool is_spared = std::ranges::count(row->spared, context.machine.capability()) > 0;
  for (Finding& finding : findings) {
    if (finding.verdict != Verdict::kFails || finding.cause == Cause::kDriverTooOld) continue;
    if (is_spared) {
      finding.verdict = Verdict::kPartial;
      finding.evidence.push_back({"so", row->effect});
    } else {
      finding.fixes.insert(finding.fixes.begin(), row->fix);
    }
  }
}

// Whether other files of the stack make up for what this one lacks.
bool is_dispensable(const Binary& binary, const std::vector<Finding>& findings,
                    const Context& context) {
  if (is_device_link_object(binary)) {
    return worst_verdict(findings, Verdict::kRuns) == Verdict::kUnknown &&
           context.neighbours->has_link_inputs();
  }
  const auto is_about_code = [](const Finding& finding) {
    return finding.cause == Cause::kNoCodeForGpu || finding.cause == Cause::kJitCompile;
  };
  return (std::ranges::any_of(findings, is_about_code) &&
          (binary.is_plug_in || is_accessory(binary, context))) ||
         (std::ranges::any_of(findings, lacks_code) && is_optional_backend(binary, context));
}

struct JudgedFile {
  const Binary* binary;
  std::vector<Finding> findings;
};

// The option that is taken for each choice: the newest toolkit that the driver allows where that
// decides, and otherwise the one that fares best.
std::map<std::string, std::string> choose_options(const std::vector<JudgedFile>& files,
                                                  const Machine& machine) {
  std::map<std::pair<std::string, std::string>, int> merits;
  for (const auto& [binary, findings] : files) {
    const Alternative& alternative = binary->alternative;
    int merit = static_cast<int>(worst_verdict(findings, Verdict::kRuns));
    if (alternative.toolkit) {
      const bool is_allowed = machine.may_run_programs_of(*alternative.toolkit);
      merit = alternative.toolkit->packed() * (is_allowed ? 1 : -1);
    }
    int& least = merits.try_emplace({alternative.choice, alternative.option}, merit).first->second;
    least = std::min(least, merit);
  }
  std::map<std::string, std::string> chosen;
  for (const auto& [key, merit] : merits) {
    std::string& best = chosen.try_emplace(key.first, key.second).first->second;
    if (merit >= merits[{key.first, best}]) best = key.second;
  }
  return chosen;
}

std::size_t module_count(const Binary& binary) {
  std::size_t count = 0;
  for (const ModuleGroup& group : binary.modules) count += group.count;
  return count;
}

// Maps the index of a finding to the other files that have the same fault.
using Likewise = std::map<std::size_t, std::vector<std::string>>;

// The files of a package mostly share their faults, so each is reported for the largest file, which
// lists the others.
void add_findings(JudgedFile file, const Component& component, Likewise& others,
                  std::vector<Finding>& all) {
  for (Finding& finding : file.findings) {
    if (component.package && finding.verdict != Verdict::kPartial) {
      auto* same = find_first(others, [&](const auto& entry) {
        const Finding& each = all[entry.first];
        return each.cause == finding.cause && each.verdict == finding.verdict &&
               each.where != finding.where;
      });
      if (same != nullptr) {
        same->second.emplace_back(file_name(finding.where.path));
        continue;
      }
      others.try_emplace(all.size());
    }
    all.push_back(std::move(finding));
  }
}

}  // namespace

FileFindings judge_files(const Context& context) {
  const Component& component = context.component;
  std::vector<JudgedFile> files;
  files.reserve(component.binaries.size());
  for (const Binary& binary : component.binaries) {
    files.push_back(
        {&binary,
         judge_piece({display_name(component, binary.library), binary.path, binary.library,
                      built_with(binary, context.machine.knowledge()), &binary, context})});
  }
  std::ranges::stable_sort(files, [](const JudgedFile& a, const JudgedFile& b) {
    return module_count(*a.binary) > module_count(*b.binary);
  });
  const std::map<std::string, std::string> chosen = choose_options(files, context.machine);

  FileFindings result;
  Likewise others;
  for (JudgedFile& file : files) {
    const Alternative& alternative = file.binary->alternative;
    // Julia downloads another toolkit if the driver cannot run the one that is there.
    const auto is_allowed = [&](ToolkitVersion cuda) {
      return context.machine.may_run_programs_of(cuda);
    };
    const bool is_replaced = alternative.toolkit && !is_allowed(*alternative.toolkit) &&
                             find_first(component.downloadable, is_allowed) != nullptr;
    if (chosen.at(alternative.choice) != alternative.option || is_replaced) continue;
    if (is_dispensable(*file.binary, file.findings, context)) {
      result.set_aside = worst_verdict(file.findings, result.set_aside);
      continue;
    }
    result.counted.push_back(file.binary);
    allow_for_fallback(*file.binary, context, file.findings);
    add_findings(std::move(file), component, others, result.findings);
  }
  for (const auto& [index, names] : others) {
    if (!names.empty())
      result.findings[index].evidence.push_back({"likewise", join_at_most(names, 2)});
  }
  for (const StatedCode& stated : component.stated_code) {
    std::ranges::move(judge_piece({display_name(component, stated.library), "", stated.library,
                                   stated.cuda, nullptr, context, &stated}),
                      std::back_inserter(result.findings));
  }
  return result;
}

}  // namespace kernfit::rules
