#include "rules/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "rules/deciding_modules.h"
#include "rules/package_advice.h"

namespace kernfit {
namespace {

bool is_pytorch_extension(const Binary& binary) {
  return std::any_of(binary.needed.begin(), binary.needed.end(), [](const std::string& name) {
    return name.starts_with("libc10") || name.starts_with("libtorch") || name.starts_with("c10.");
  });
}

}  // namespace

std::string toolkits_for(const Architecture& architecture) {
  const std::string first = architecture.first_toolkit.str();
  return architecture.last_toolkit
             ? fmt::format("CUDA {} to {}", first, architecture.last_toolkit->str())
             : fmt::format("CUDA {} or later", first);
}

bool can_build_for(const Architecture& architecture, ToolkitVersion toolkit) {
  return toolkit >= architecture.first_toolkit &&
         toolkit <= architecture.last_toolkit.value_or(toolkit);
}

std::optional<std::string> advise_newer_driver(const Machine& machine, ToolkitVersion cuda,
                                               const std::optional<DriverVersion>& version) {
  const std::optional<ToolkitVersion> last = machine.last_cuda();
  if (last && *last < cuda) return std::nullopt;
  if (machine.is_tegra()) return fmt::format("install a JetPack with CUDA {} or later", cuda.str());
  if (!version) return fmt::format("install a driver for CUDA {} or later", cuda.str());

  const Architecture* architecture = machine.architecture();
  DriverVersion oldest = *version;
  if (architecture == nullptr)
    return fmt::format("upgrade the driver to {} or later", oldest.str());
  if (architecture->first_driver) oldest = std::max(oldest, *architecture->first_driver);
  if (!architecture->last_driver) {
    return fmt::format("upgrade the driver to {} or later", oldest.str());
  }
  return fmt::format("upgrade the driver to {} or later, but not past {}, the last for this GPU",
                     oldest.str(), architecture->last_driver->str());
}

std::string advise_build_for_gpu(const Suspect& suspect) {
  if (auto release = advise_other_release(suspect.trial)) return *release;
  const Binary& binary = suspect.binary;
  const Machine& machine = suspect.trial.machine;
  const Architecture* architecture = machine.architecture();
  const std::optional<ToolkitVersion> toolkit = built_with(binary, machine.knowledge());
  const bool needs_other_toolkit =
      architecture != nullptr && toolkit && !can_build_for(*architecture, *toolkit);
  const std::string sm = sm_name(machine.capability());

  const std::optional<Package>& package = suspect.trial.component.package;
  const std::optional<std::string> command = rebuild_for_gpu(suspect.trial);
  if (!command && (binary.library || (package && package->installer != Installer::kNone))) {
    const std::string& name = binary.library ? binary.library->name : package->name;
    if (!needs_other_toolkit)
      return fmt::format("install a build of {} that includes {}", name, sm);
    return fmt::format("install a build of {} for {} that includes {}", name,
                       toolkits_for(*architecture), sm);
  }
  std::string fix = "rebuild it for this GPU";
  if (needs_other_toolkit) {
    fix += ", with " + toolkits_for(*architecture);
    // Earlier toolkits can build for a renumbered GPU, only not under this number.
    if (!architecture->former_capability) fix += fmt::format(" (CUDA {} cannot)", toolkit->str());
  }
  if (command && package->is_prebuilt) {
    return fmt::format("take a release that includes {}; or, if its source is published, {}:\n{}",
                       sm, fix, *command);
  }
  if (command) {
    return fix +
           (package->source_folder.empty() ? ":\n" : ", after deleting its build/ folder:\n") +
           *command;
  }
  if (is_pytorch_extension(binary)) {
    return fmt::format(
        "{}, after deleting its build/ folder:\nTORCH_CUDA_ARCH_LIST={}\n"
        "(-arch and -gencode flags in setup.py override that: edit them too)",
        fix, machine.capability().str());
  }
  return fmt::format(
      "{0}:\nnvcc -gencode arch=compute_{1},code=sm_{1}\n"
      "cmake -DCMAKE_CUDA_ARCHITECTURES={1}",
      fix, machine.capability().packed());
}

std::optional<std::string> advise_older_build(const Suspect& suspect) {
  if (auto release = advise_other_release(suspect.trial)) return *release;
  const Binary& binary = suspect.binary;
  const Machine& machine = suspect.trial.machine;
  const Architecture* architecture = machine.architecture();
  ToolkitVersion newest = machine.driver().cuda;
  if (architecture != nullptr) {
    newest = std::min(newest, architecture->last_toolkit.value_or(newest));
    if (newest < architecture->first_toolkit) return std::nullopt;
  }
  // No toolkit was released for CUDA 12.7.
  if (machine.knowledge().toolkit_up_to(newest).driver_only) --newest.minor;
  const Component& component = suspect.trial.component;
  if (!binary.library && !component.package)
    return fmt::format("rebuild it with CUDA {} or earlier", newest.str());
  return fmt::format("install a build of {} for CUDA {} or earlier",
                     binary.library ? binary.library->name : component.name, newest.str());
}

}  // namespace kernfit
