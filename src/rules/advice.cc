#include "rules/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "rules/code/deciding_modules.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

bool is_pytorch_extension(const Binary& binary) {
  return std::any_of(binary.needed.begin(), binary.needed.end(), [](const std::string& name) {
    return name.starts_with("libc10") || name.starts_with("libtorch") || name.starts_with("c10.");
  });
}

// The newest toolkit that the GPU and its driver both allow. Nothing while neither sets a limit.
std::optional<ToolkitVersion> newest_toolkit(const Machine& machine) {
  const Architecture* architecture = machine.architecture();
  const bool is_retired = architecture != nullptr && architecture->last_toolkit;
  if (machine.driver_is_assumed() && !machine.last_cuda() && !is_retired) return std::nullopt;
  ToolkitVersion newest = machine.driver().cuda;
  newest = std::min(newest, machine.last_cuda().value_or(newest));
  if (is_retired) newest = std::min(newest, *architecture->last_toolkit);
  // No toolkit was released for CUDA 12.7.
  if (machine.knowledge().toolkit_up_to(newest).driver_only) --newest.minor;
  return newest;
}

// The product or package of NVIDIA's that the file is part of; empty for anyone else's.
std::string nvidias_product(const FileContext& file_context) {
  const auto& [name, binary, context] = file_context;
  if (binary.library && context.machine.knowledge().library(binary.library->name)->nvidia)
    return binary.library->name;
  if (const std::optional<Package>& package = context.component.package)
    return context.software().is_supplier(package->name) ? package->name : "";
  const Family* family = context.software().cuda_family_of_file(file_name(binary.path));
  return family != nullptr ? family->name : "";
}

std::string product_of(const FileContext& file_context) {
  std::string nvidias = nvidias_product(file_context);
  if (!nvidias.empty()) return nvidias;
  return file_context.binary.library ? file_context.binary.library->name
                                     : file_context.context.component.name;
}

// The toolkit that built it, if that cannot build for the GPU.
std::optional<ToolkitVersion> unfit_toolkit(const FileContext& file_context) {
  const Machine& machine = file_context.context.machine;
  const std::optional<ToolkitVersion> toolkit =
      built_with(file_context.binary, machine.knowledge());
  const Architecture* architecture = machine.architecture();
  if (architecture == nullptr || !toolkit || can_build_for(*architecture, *toolkit))
    return std::nullopt;
  return toolkit;
}

// Releases drop old GPUs and take up new ones.
std::string_view release_with_gpu(const FileContext& file_context) {
  const Machine& machine = file_context.context.machine;
  bool is_all_newer = true;
  bool is_all_older = true;
  for (const ModuleGroup& group : file_context.binary.modules) {
    for (const auto& [image, totals] : group.images) {
      is_all_newer = is_all_newer && image.arch.capability > machine.capability();
      is_all_older = is_all_older && image.arch.capability < machine.capability();
    }
  }
  if (const std::optional<ToolkitVersion> toolkit = unfit_toolkit(file_context)) {
    is_all_older = *toolkit < machine.architecture()->first_toolkit;
    is_all_newer = !is_all_older;
  }
  if (is_all_newer == is_all_older) return "another release";
  return is_all_newer ? "an older release" : "a newer release";
}

// Newer releases of PyTorch pin NVIDIA's wheels through the package cuda-toolkit.
bool pins(const Component& importer, const Context& library) {
  const std::optional<Package>& package = library.component.package;
  if (!importer.package || !package) return false;
  const Requirement* wanted = importer.package->requirement(normalise_name(package->name));
  if (wanted == nullptr && library.software().is_supplier(package->name))
    wanted = importer.package->requirement("cuda-toolkit");
  constexpr std::size_t kWhole = 4;
  return wanted != nullptr && wanted->specifier.starts_with("==") &&
         !contains(wanted->specifier, "*") &&
         (wanted->name == "cuda-toolkit" ||
          satisfies(package->version, wanted->specifier, kWhole) != false);
}

std::string advise_install(const FileContext& file_context) {
  const Context& context = file_context.context;
  if (const Component* importer = context.importer();
      importer != nullptr && pins(*importer, context)) {
    return fmt::format("install a release of {} whose {} includes {}; this one pins it",
                       importer->name, product_of(file_context),
                       sm_name(context.machine.capability()));
  }
  // Of others, one release may come in several builds.
  const bool has_one_build = !nvidias_product(file_context).empty() || may_lack_source(context);
  return fmt::format("install {} of {}{} that includes {}",
                     has_one_build ? release_with_gpu(file_context) : "a build",
                     product_of(file_context),
                     unfit_toolkit(file_context) ? " for " + toolkits_for(context.machine) : "",
                     sm_name(context.machine.capability()));
}

std::string advise_rebuild(const FileContext& file_context,
                           const std::optional<std::string>& command) {
  const Machine& machine = file_context.context.machine;
  std::string fix = "rebuild it for this GPU";
  if (const std::optional<ToolkitVersion> toolkit = unfit_toolkit(file_context)) {
    fix += ", with " + toolkits_for(machine);
    // Earlier toolkits can build for a renumbered GPU, only not under this number.
    if (!machine.architecture()->former_capability)
      fix += fmt::format(" (CUDA {} cannot)", toolkit->str());
  }
  const bool is_extension = is_pytorch_extension(file_context.binary);
  const bool has_build_folder = command
                                    ? !file_context.context.component.package->source_folder.empty()
                                    : is_extension && !comes_ready_built(file_context);
  fix += has_build_folder ? ", after deleting its build/ folder:\n" : ":\n";
  if (command) return fix + *command;
  if (is_extension) {
    return fmt::format(
        "{}TORCH_CUDA_ARCH_LIST={}\n"
        "(-arch and -gencode flags in setup.py override that: edit them too)",
        fix, machine.capability().str());
  }
  return fmt::format(
      "{0}nvcc -gencode arch=compute_{1},code=sm_{1}\n"
      "cmake -DCMAKE_CUDA_ARCHITECTURES={1}",
      fix, machine.capability().packed());
}

}  // namespace

std::string toolkits_between(ToolkitVersion oldest, std::optional<ToolkitVersion> newest) {
  if (!newest) return fmt::format("CUDA {} or later", oldest.str());
  return oldest == newest ? "CUDA " + oldest.str()
                          : fmt::format("CUDA {} to {}", oldest.str(), newest->str());
}

std::string toolkits_for(const Architecture& architecture) {
  return toolkits_between(architecture.first_toolkit, architecture.last_toolkit);
}

std::string toolkits_for(const Machine& machine) {
  const Architecture* architecture = machine.architecture();
  if (architecture == nullptr) return "the newest CUDA";
  const std::optional<ToolkitVersion> newest = newest_toolkit(machine);
  if (newest && *newest < architecture->first_toolkit) return toolkits_for(*architecture);
  return toolkits_between(architecture->first_toolkit, newest);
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
  if (oldest.str() == architecture->last_driver->str())
    return fmt::format("upgrade the driver to {}, the last for this GPU", oldest.str());
  return fmt::format("upgrade the driver to {} or later, but not past {}, the last for this GPU",
                     oldest.str(), architecture->last_driver->str());
}

bool comes_ready_built(const FileContext& file_context) {
  const std::optional<Package>& package = file_context.context.component.package;
  const bool is_installed = package && package->installer != Installer::kNone;
  if (rebuild_for_gpu(file_context.context)) return package->is_prebuilt;
  return is_installed || file_context.binary.library || !nvidias_product(file_context).empty();
}

std::vector<std::string> advise_build_for_gpu(const FileContext& file_context) {
  if (auto release = advise_other_release(file_context.context)) return {*release};
  const std::optional<std::string> command = rebuild_for_gpu(file_context.context);
  if (!comes_ready_built(file_context)) return {advise_rebuild(file_context, command)};
  std::vector<std::string> fixes = {advise_install(file_context)};
  if (command) {
    fixes.push_back(advise_rebuild(file_context, command));
  } else if (may_lack_source(file_context.context) && nvidias_product(file_context).empty()) {
    fixes.push_back("if its source is published, " + advise_rebuild(file_context, command));
  }
  return fixes;
}

std::optional<std::string> advise_older_build(const FileContext& file_context) {
  if (auto release = advise_other_release(file_context.context)) return *release;
  const Machine& machine = file_context.context.machine;
  const Architecture* architecture = machine.architecture();
  const ToolkitVersion newest = newest_toolkit(machine).value_or(machine.driver().cuda);
  if (architecture != nullptr && newest < architecture->first_toolkit) return std::nullopt;
  const std::string toolkits = architecture != nullptr
                                   ? toolkits_between(architecture->first_toolkit, newest)
                                   : fmt::format("CUDA {} or earlier", newest.str());
  if (const std::string product = nvidias_product(file_context); !product.empty())
    return fmt::format("install an older release of {} for {}", product, toolkits);
  if (!file_context.binary.library && !file_context.context.component.package)
    return "rebuild it with " + toolkits;
  return fmt::format("install a build of {} for {}", product_of(file_context), toolkits);
}

}  // namespace kernfit::rules
