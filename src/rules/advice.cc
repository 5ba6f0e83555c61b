#include "rules/advice.h"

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
ChangeBuild::Wanted release_with_gpu(const FileContext& file_context) {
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
  if (is_all_newer == is_all_older) return ChangeBuild::Wanted::kOtherRelease;
  return is_all_newer ? ChangeBuild::Wanted::kOlderRelease : ChangeBuild::Wanted::kNewerRelease;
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

Plan advise_install(const FileContext& file_context) {
  const Context& context = file_context.context;
  ChangeBuild step{.product = product_of(file_context), .gpu = context.machine.capability()};
  if (const Component* importer = context.importer();
      importer != nullptr && pins(*importer, context)) {
    step.wanted = ChangeBuild::Wanted::kReleaseOfImporter;
    step.other.name = importer->name;
    return plan_of(step);
  }
  // These have one build for each release. Other packages may have several.
  if (!nvidias_product(file_context).empty() || may_lack_source(context))
    step.wanted = release_with_gpu(file_context);
  if (unfit_toolkit(file_context)) step.toolkits = toolkits_for(context.machine);
  return plan_of(step);
}

Plan advise_rebuild(const FileContext& file_context, const std::optional<BuildPackage>& command) {
  const Machine& machine = file_context.context.machine;
  Rebuild step{.gpu = machine.capability()};
  if (const std::optional<ToolkitVersion> toolkit = unfit_toolkit(file_context)) {
    step.toolkits = toolkits_for(machine);
    // Earlier toolkits can build for a renumbered GPU, only not under this number.
    if (!machine.architecture()->former_capability) step.unfit_toolkit = toolkit;
  }
  if (command) {
    step.deletes_build_folder = !command->package.source_folder.empty();
    return plan_of(step, *command);
  }
  const bool is_extension = is_pytorch_extension(file_context.binary);
  step.deletes_build_folder = is_extension && !comes_ready_built(file_context);
  step.flags = is_extension ? Rebuild::Flags::kTorchExtension : Rebuild::Flags::kNvcc;
  return plan_of(step);
}

}  // namespace

ToolkitSpan toolkits_for(const Architecture& architecture) {
  return {architecture.first_toolkit, architecture.last_toolkit};
}

ToolkitSpan toolkits_for(const Machine& machine) {
  const Architecture* architecture = machine.architecture();
  if (architecture == nullptr) return {};
  const std::optional<ToolkitVersion> newest = newest_toolkit(machine);
  if (newest && *newest < architecture->first_toolkit) return toolkits_for(*architecture);
  return {architecture->first_toolkit, newest};
}

bool can_build_for(const Architecture& architecture, ToolkitVersion toolkit) {
  return toolkit >= architecture.first_toolkit &&
         toolkit <= architecture.last_toolkit.value_or(toolkit);
}

std::optional<Plan> advise_newer_driver(const Machine& machine, ToolkitVersion cuda,
                                        const std::optional<DriverVersion>& version) {
  const std::optional<ToolkitVersion> last = machine.last_cuda();
  if (last && *last < cuda) return std::nullopt;
  ChangeDriver step{machine.is_tegra(), cuda};
  if (machine.is_tegra() || !version) return plan_of(step);
  step.oldest = version;
  if (const Architecture* architecture = machine.architecture()) {
    step.oldest = std::max(*version, architecture->first_driver.value_or(*version));
    step.last = architecture->last_driver;
  }
  return plan_of(step);
}

bool comes_ready_built(const FileContext& file_context) {
  const std::optional<Package>& package = file_context.context.component.package;
  const bool is_installed = package && package->installer != Installer::kNone;
  if (rebuild_for_gpu(file_context.context)) return package->is_prebuilt;
  return is_installed || file_context.binary.library || !nvidias_product(file_context).empty();
}

std::vector<Plan> advise_build_for_gpu(const FileContext& file_context) {
  if (auto release = advise_other_release(file_context.context)) return {*release};
  const std::optional<BuildPackage> command = rebuild_for_gpu(file_context.context);
  if (!comes_ready_built(file_context)) return {advise_rebuild(file_context, command)};
  std::vector<Plan> fixes = {advise_install(file_context)};
  if (command) {
    fixes.push_back(advise_rebuild(file_context, command));
  } else if (may_lack_source(file_context.context) && nvidias_product(file_context).empty()) {
    fixes.emplace_back(advise_rebuild(file_context, command)).preface =
        "if its source is published, ";
  }
  return fixes;
}

std::optional<Plan> advise_older_build(const FileContext& file_context) {
  if (auto release = advise_other_release(file_context.context)) return *release;
  const Machine& machine = file_context.context.machine;
  const Architecture* architecture = machine.architecture();
  const ToolkitVersion newest = newest_toolkit(machine).value_or(machine.driver().cuda);
  if (architecture != nullptr && newest < architecture->first_toolkit) return std::nullopt;
  ToolkitSpan toolkits{.newest = newest};
  if (architecture != nullptr) toolkits.oldest = architecture->first_toolkit;
  const bool is_nvidias = !nvidias_product(file_context).empty();
  if (!is_nvidias && !file_context.binary.library && !file_context.context.component.package)
    return plan_of(Rebuild{.wanted = Rebuild::Wanted::kWithToolkit, .toolkits = toolkits});
  return plan_of(ChangeBuild{
      .wanted = is_nvidias ? ChangeBuild::Wanted::kOlderRelease : ChangeBuild::Wanted::kOtherBuild,
      .product = product_of(file_context),
      .toolkits = toolkits});
}

}  // namespace kernfit::rules
