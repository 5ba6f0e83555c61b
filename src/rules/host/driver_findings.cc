#include "rules/host/driver_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/advice.h"
#include "rules/host/compat_advice.h"

namespace kernfit::rules {
namespace {

Finding about_driver(Verdict verdict, std::string summary, std::string why, Plan fix) {
  Finding finding = make_finding(Cause::kDriverLacksGpu, verdict, std::move(summary));
  finding.basis = Basis::kDeclared;
  finding.evidence = {{"why", std::move(why)}};
  finding.fixes = {std::move(fix)};
  return finding;
}

Finding lacks_gpu(const Machine& machine, std::string why, Plan fix) {
  Finding finding = about_driver(Verdict::kFails,
                                 fmt::format("{} does not support {}", machine.driver().str(),
                                             machine.target().describe_gpu()),
                                 std::move(why), std::move(fix));
  finding.evidence.push_back(
      Evidence::symptom(R"("no CUDA-capable device is detected" or "No devices were found")"));
  return finding;
}

std::optional<Finding> judge_tegra(const Machine& machine, const Architecture& architecture) {
  const ToolkitVersion cuda = machine.driver().cuda;
  // A chip that was renumbered had drivers before its first toolkit.
  const bool too_old = cuda < architecture.first_toolkit && !architecture.former_capability;
  if (!too_old && cuda <= architecture.last_cuda.value_or(cuda)) return std::nullopt;
  return lacks_gpu(machine,
                   too_old ? "its board software starts at CUDA " + architecture.first_toolkit.str()
                           : "its board software ends at CUDA " + architecture.last_cuda->str(),
                   manual("use the JetPack that NVIDIA offers for this board"));
}

std::optional<Finding> note_unlisted_board(const Machine& machine) {
  const std::optional<DriverVersion>& first = machine.target().board_first_driver;
  if (!first || machine.driver().version->at_least(*first)) return std::nullopt;
  return about_driver(
      Verdict::kRuns, fmt::format("{} may not know this board", machine.driver().str()),
      fmt::format(
          "it is listed from driver {}; older drivers for its generation often run it unnamed",
          first->str()),
      manual(fmt::format("use driver {} or later", first->str())));
}

}  // namespace

std::optional<Finding> judge_driver_for_gpu(const Machine& machine,
                                            const std::optional<Driver>& needed) {
  const Architecture* architecture = machine.architecture();
  if (machine.driver_is_assumed() || machine.target().driver_sees_gpu) return std::nullopt;
  if (architecture == nullptr) {
    if (machine.driver().cuda >= machine.knowledge().toolkits().back().version) return std::nullopt;
    return about_driver(Verdict::kUnknown,
                        fmt::format("{} may not support this GPU", machine.driver().str()),
                        "the GPU is newer than kernfit's tables, and the driver is not",
                        manual("use the newest driver"));
  }
  if (architecture->tegra) return judge_tegra(machine, *architecture);

  const std::string gpus =
      fmt::format("{} ({})", architecture->generation, sm_name(machine.capability()));
  const std::optional<ToolkitVersion> last = machine.last_cuda();
  if (last && machine.driver().cuda > *last) {
    const std::string branch = architecture->last_driver->str();
    return lacks_gpu(machine, fmt::format("the last driver branch for {} is {}", gpus, branch),
                     manual("install driver " + branch));
  }
  if (!machine.driver().version) return std::nullopt;
  const std::optional<DriverVersion>& first = architecture->first_driver;
  if (first && !machine.driver().version->at_least(*first)) {
    DriverVersion wanted = machine.target().board_first_driver.value_or(*first);
    if (needed && needed->version) wanted = std::max(wanted, *needed->version);
    return lacks_gpu(machine,
                     fmt::format("the first driver branch for {} is {}", gpus, first->str()),
                     advise_newer_driver(machine, architecture->first_toolkit, wanted).value());
  }
  return note_unlisted_board(machine);
}

std::optional<Finding> judge_driver_for_toolkit(const CodeContext& code) {
  const std::string& name = code.name;
  const Machine& machine = code.context.machine;
  const std::optional<ToolkitVersion> toolkit = code.toolkit;
  const Answer runs = toolkit ? machine.runs_programs_of(*toolkit) : Answer::kYes;
  if (runs == Answer::kYes) return std::nullopt;

  const Driver& driver = machine.driver();
  const std::optional<DriverVersion> floor = machine.driver_for_programs_of(*toolkit);
  const bool any_minor_suffices = toolkit->major >= 11 && !machine.is_tegra();
  const ToolkitVersion cuda = any_minor_suffices ? ToolkitVersion{toolkit->major, 0} : *toolkit;
  const std::string needs = floor ? "driver " + floor->str() : "a CUDA " + cuda.str() + " driver";

  Finding finding = make_finding(Cause::kDriverTooOld, Verdict::kFails,
                                 fmt::format("{} needs {} or later", name, needs), code.path);
  finding.evidence.push_back({"built", "with CUDA " + toolkit->str()});
  if (runs == Answer::kUnknown) {
    finding.verdict = Verdict::kUnknown;
    finding.summary = "the driver may be too old for " + name;
    finding.evidence.push_back(
        {"why", machine.is_tegra()
                    ? fmt::format("the driver is CUDA {}, and whether a Jetson runs programs of a "
                                  "later minor release is not established",
                                  driver.cuda.str())
                    : "both the toolkit and the driver are newer than kernfit's tables"});
  } else {
    const bool has_runtime = code.file == nullptr || code.file->shared_runtime ||
                             std::ranges::any_of(code.file->modules, [](const ModuleGroup& group) {
                               return group.role != ModuleRole::kEmbedded;
                             });
    finding.evidence.push_back(
        {"why", fmt::format("{}{} implements CUDA {}", driver.str(),
                            machine.driver_is_assumed() ? ", the last for this GPU," : "",
                            driver.cuda.str())});
    add_symptom(finding, has_runtime
                             ? "CUDA driver version is insufficient for CUDA runtime version"
                             : "device kernel image is invalid");
  }
  // A newer driver is less work than a rebuild, and more than an install.
  const std::optional<Plan> older = advise_older_build(code);
  const bool is_rebuild = older && older->find<Rebuild>() != nullptr;
  if (!is_rebuild) add_fix(finding, older);
  add_driver_fixes(finding, code.context, cuda, floor);
  if (is_rebuild) add_fix(finding, older);
  return finding;
}

}  // namespace kernfit::rules
