#include "rules/packages/framework_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "knowledge/evident_use.h"
#include "rules/packages/package_advice.h"

namespace kernfit {
namespace {

bool is_on_demand(const Trial& trial) {
  return trial.framework() != nullptr && trial.framework()->on_demand;
}

bool is_alone(const Trial& trial) {
  return trial.find_neighbour([](const Component& other) {
    return other.is_loaded && other.brought_by.empty();
  }) == nullptr;
}

std::optional<Finding> judge_cpu_build(const Trial& trial) {
  const Component& component = trial.component;
  const Component* base = trial.base();
  if (!component.framework->lacks_cuda || (base != nullptr && base->framework->lacks_cuda))
    return std::nullopt;
  const Component* user = trial.find_neighbour([&](const Component& other) {
    const Trial of_other = trial.of(other);
    const bool lacks_cuda = other.framework && other.framework->lacks_cuda;
    const bool base_lacks_cuda =
        of_other.base() != nullptr && of_other.base()->framework->lacks_cuda;
    return other.is_loaded && !lacks_cuda && !base_lacks_cuda && other.brought_by.empty() &&
           !is_on_demand(of_other) && !trial.software().is_supplier(other.name) &&
           (uses_gpu(of_other) ||
            (!other.framework && is_evident_gpu_user(other, trial.machine.knowledge())));
  });
  Finding finding =
      make_finding(Cause::kCpuOnlyBuild, user != nullptr ? Verdict::kRuns : Verdict::kFails,
                   component.str() + " was installed without CUDA");
  if (user != nullptr) {
    finding.evidence.push_back(
        {"so", fmt::format("it stays on the CPU, while {} uses the GPU", user->name)});
    return finding;
  }
  finding.evidence.push_back({"why", "it has none of the libraries that hold its GPU code"});
  add_symptom(finding, trial.framework()->cpu_symptom);
  finding.fixes = {advise_cuda_build(trial)};
  return finding;
}

const Requirement* requirement_of_base(const Trial& trial) {
  return trial.component.package->requirement(normalise_name(trial.base()->name));
}

std::optional<Finding> judge_abi(const Trial& trial) {
  const MissingSymbols* missing = find_first(
      trial.component.loading.unresolved, [](const MissingSymbols& each) { return !each.library; });
  if (missing != nullptr && !trial.base()->framework->lacks_cuda) {
    Finding finding = abi_mismatch(trial, Verdict::kFails);
    finding.where = missing->importer.path;
    const std::size_t others = missing->symbols.size() - 1;
    constexpr std::size_t kLongest = 160;
    const std::string name = demangle(missing->symbols.front());
    finding.evidence.push_back(
        {"needs",
         fmt::format("{}{}{}", name.substr(0, kLongest), name.size() > kLongest ? "..." : "",
                     others == 0 ? "" : ", and " + counted(others, "more symbol"))});
    const Framework* framework = trial.framework();
    add_symptom(finding, framework != nullptr && !framework->abi_symptom.empty()
                             ? framework->abi_symptom
                             : "undefined symbol");
    return finding;
  }
  // Patch releases keep their layouts, but a class can change without its symbols showing it.
  const Requirement* wanted = requirement_of_base(trial);
  const bool has_own_code = !trial.component.binaries.empty();
  if (wanted == nullptr || !has_own_code ||
      satisfies(trial.base()->package->version, wanted->specifier, 2) != false) {
    return std::nullopt;
  }
  Finding finding = abi_mismatch(trial, Verdict::kUnknown);
  finding.basis = Basis::kDeclared;
  finding.evidence.push_back(
      {"unknown", "no symbol is seen to be missing; only a trial run can tell"});
  return finding;
}

std::optional<Finding> judge_toolkit(const Trial& trial) {
  const Component& component = trial.component;
  const Framework* framework = trial.framework();
  const std::optional<ToolkitVersion> theirs = trial.base()->cuda;
  if (framework != nullptr && !component.framework->missing_variant.empty()) {
    Finding finding =
        make_finding(Cause::kToolkitMismatch, Verdict::kFails,
                     fmt::format("{} has no library for this CUDA version", component.str()));
    finding.evidence.push_back(
        {"needs", fmt::format("{}, going by {} or else by {}", component.framework->missing_variant,
                              framework->variant_variable, trial.base()->str())});
    finding.fixes = {fmt::format("unset {}, and install a release of {} that has that file",
                                 framework->variant_variable, component.name)};
    return finding;
  }
  if (!component.cuda || !theirs || component.cuda == theirs) return std::nullopt;
  const bool insists = framework != nullptr && framework->same_cuda;
  const bool minds_minor =
      insists && framework->same_minor_before &&
      trial.component.package->installer != Installer::kConda &&
      is_older(release_of(component.package->version), *framework->same_minor_before);
  const bool has_code = std::any_of(component.binaries.begin(), component.binaries.end(),
                                    [](const Binary& binary) { return binary.has_code(); });
  if (!has_other_cuda_major_than_base(trial) && !(minds_minor && has_code)) return std::nullopt;
  Finding finding = toolkit_mismatch(trial, insists ? Verdict::kFails : Verdict::kRuns);
  finding.evidence.push_back(
      {"why", insists
                  ? "it compares the two when it is imported"
                  : "it finds its own CUDA libraries, so it loads, but the mix is not supported"});
  return finding;
}

std::vector<const Feature*> features_lacking(const Trial& trial) {
  std::vector<const Feature*> lacking;
  const FrameworkFacts& facts = *trial.component.framework;
  for (const Feature& feature : trial.software().features) {
    if (!facts.lacks_cuda && feature.releases.hold(facts.name, trial.component.package->version) &&
        trial.machine.capability() < feature.min_capability) {
      lacking.push_back(&feature);
    }
  }
  return lacking;
}

Finding explain_feature(const Feature& feature, const Trial& trial) {
  const bool is_fatal = feature.required || (is_on_demand(trial) && is_alone(trial));
  Finding finding = make_finding(
      Cause::kFeatureNeedsNewerGpu, is_fatal ? Verdict::kFails : Verdict::kRuns,
      fmt::format("{} needs {} or later", feature.name, sm_name(feature.min_capability)));
  finding.basis = Basis::kDeclared;
  if (is_fatal) finding.evidence.push_back({"package", trial.component.str()});
  if (is_fatal) add_symptom(finding, feature.symptom);
  finding.fixes = {feature.fix};
  return finding;
}

}  // namespace

// nvcc links its runtime to host code too, so a file with only empty modules does not count.
bool uses_gpu(const Binary& binary) {
  return binary.has_code() || binary.library || (binary.shared_runtime && binary.modules.empty());
}

bool uses_gpu(const Trial& trial) {
  const Component& component = trial.component;
  const auto& binaries = component.binaries;
  // Numba finds the system's toolkit whether or not anyone means it to.
  const auto is_its_own = [&](const CompilerChoice& choice) {
    return choice.copy && (choice.copy->package || !is_on_demand(trial));
  };
  return std::any_of(binaries.begin(), binaries.end(),
                     [](const Binary& each) { return uses_gpu(each); }) ||
         find_first(component.loading.compilers, is_its_own) != nullptr ||
         (component.package && !component.loading.libraries.empty());
}

bool is_idle_on_this_gpu(const Trial& trial) {
  return is_on_demand(trial) && !is_alone(trial) && !features_lacking(trial).empty();
}

bool has_other_cuda_major_than_base(const Trial& trial) {
  const Component* base = trial.base();
  return base != nullptr && base->cuda && trial.component.cuda &&
         base->cuda->major != trial.component.cuda->major;
}

Finding toolkit_mismatch(const Trial& trial, Verdict verdict) {
  Finding finding = make_finding(
      Cause::kToolkitMismatch, verdict,
      fmt::format("{} is for CUDA {}, and {} for {}", trial.component.str(),
                  trial.component.cuda->str(), trial.base()->name, trial.base()->cuda->str()));
  finding.fixes = {advise_matching_build(trial)};
  return finding;
}

Finding abi_mismatch(const Trial& trial, Verdict verdict) {
  const Component& base = *trial.base();
  Finding finding =
      make_finding(Cause::kAbiMismatch, verdict,
                   fmt::format("{} was built for another {}", trial.component.str(), base.name));
  const Requirement* wanted = requirement_of_base(trial);
  const bool asks_for_other =
      wanted != nullptr && satisfies(base.package->version, wanted->specifier, 3) == false;
  finding.evidence.push_back(
      {"has",
       base.str() + (asks_for_other ? ", and asks for " + base.name + wanted->specifier : "")});
  finding.fixes = {advise_matching_build(trial)};
  return finding;
}

std::vector<Finding> judge_framework(const Trial& trial) {
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  if (trial.component.framework) {
    add(judge_cpu_build(trial));
    for (const Feature* feature : features_lacking(trial)) add(explain_feature(*feature, trial));
  }
  if (trial.base() != nullptr && trial.component.package) {
    add(judge_abi(trial));
    add(judge_toolkit(trial));
  }
  return findings;
}

}  // namespace kernfit
