#include "rules/driver_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/advice.h"
#include "rules/deciding_modules.h"

namespace kernfit {
namespace {

Finding lacks_gpu(const Machine& machine, std::string why, std::string fix) {
  Finding finding;
  finding.cause = Cause::kDriverLacksGpu;
  finding.basis = Basis::kDeclared;
  finding.summary = fmt::format("{} does not support {}", machine.driver().str(),
                                machine.target().describe_gpu());
  finding.evidence = {
      {"why", std::move(why)},
      {"you see", R"("no CUDA-capable device is detected" or "No devices were found")"}};
  finding.fixes = {std::move(fix)};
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
                   "use the JetPack that NVIDIA offers for this board");
}

std::optional<Finding> note_unlisted_board(const Machine& machine) {
  const std::optional<DriverVersion>& first = machine.target().board_first_driver;
  if (!first || machine.driver().version->at_least(*first)) return std::nullopt;
  Finding finding = lacks_gpu(machine, "", fmt::format("use driver {} or later", first->str()));
  finding.verdict = Verdict::kRuns;
  finding.summary = fmt::format("{} may not know this board", machine.driver().str());
  finding.evidence = {{"why", fmt::format("it is listed from driver {}; older drivers for its "
                                          "generation often run it unnamed",
                                          first->str())}};
  return finding;
}

}  // namespace

std::optional<Finding> judge_driver_for_gpu(const Machine& machine) {
  const Architecture* architecture = machine.architecture();
  if (machine.driver_is_assumed() || machine.target().driver_sees_gpu) return std::nullopt;
  if (architecture == nullptr) {
    if (machine.driver().cuda >= machine.knowledge().toolkits().back().version) return std::nullopt;
    Finding finding = lacks_gpu(machine, "", "use the newest driver");
    finding.verdict = Verdict::kUnknown;
    finding.summary = fmt::format("{} may not support this GPU", machine.driver().str());
    finding.evidence = {{"why", "the GPU is newer than kernfit's tables, and the driver is not"}};
    return finding;
  }
  if (architecture->tegra) return judge_tegra(machine, *architecture);

  const std::string gpus =
      fmt::format("{} ({})", architecture->generation, sm_name(machine.capability()));
  const std::optional<ToolkitVersion> last = machine.last_cuda();
  if (last && machine.driver().cuda > *last) {
    const std::string branch = architecture->last_driver->str();
    return lacks_gpu(machine, fmt::format("the last driver branch for {} is {}", gpus, branch),
                     "install driver " + branch);
  }
  if (!machine.driver().version) return std::nullopt;
  const std::optional<DriverVersion>& first = architecture->first_driver;
  if (first && !machine.driver().version->at_least(*first)) {
    return lacks_gpu(machine,
                     fmt::format("the first driver branch for {} is {}", gpus, first->str()),
                     advise_newer_driver(machine, architecture->first_toolkit,
                                         machine.target().board_first_driver.value_or(*first))
                         .value());
  }
  return note_unlisted_board(machine);
}

std::optional<Finding> judge_driver_for_toolkit(const Suspect& suspect) {
  const auto& [name, binary, trial] = suspect;
  const Machine& machine = trial.machine;
  const std::optional<ToolkitVersion> toolkit = built_with(binary, machine.knowledge());
  const Answer runs = toolkit ? machine.runs_programs_of(*toolkit) : Answer::kYes;
  if (runs == Answer::kYes) return std::nullopt;

  const Driver& driver = machine.driver();
  const std::optional<DriverVersion> floor = machine.driver_for_programs_of(*toolkit);
  const bool any_minor_suffices = toolkit->major >= 11 && !machine.is_tegra();
  const ToolkitVersion cuda = any_minor_suffices ? ToolkitVersion{toolkit->major, 0} : *toolkit;
  const std::string needs = floor ? "driver " + floor->str() : "a CUDA " + cuda.str() + " driver";

  Finding finding;
  finding.cause = Cause::kDriverTooOld;
  finding.where = binary.path;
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
    const bool has_runtime =
        binary.shared_runtime ||
        std::any_of(binary.modules.begin(), binary.modules.end(),
                    [](const ModuleGroup& group) { return group.role != ModuleRole::kEmbedded; });
    finding.summary = fmt::format("{} needs {} or later", name, needs);
    finding.evidence.push_back(
        {"why", fmt::format("{}{} implements CUDA {}", driver.str(),
                            machine.driver_is_assumed() ? ", the last for this GPU," : "",
                            driver.cuda.str())});
    finding.evidence.push_back(
        {"you see", has_runtime ? "\"CUDA driver version is insufficient for CUDA runtime version\""
                                : "\"device kernel image is invalid\""});
  }
  for (const auto& fix : {advise_newer_driver(machine, cuda, floor), advise_older_build(suspect)}) {
    if (fix) finding.fixes.push_back(*fix);
  }
  return finding;
}

}  // namespace kernfit
