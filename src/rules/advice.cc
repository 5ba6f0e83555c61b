#include "rules/advice.h"

#include <algorithm>

#include "base/text.h"
#include "rules/code/image_fit.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

bool is_pytorch_extension(const Binary& binary) {
  return std::ranges::any_of(binary.needed, [](const std::string& name) {
    return name.starts_with("libc10") || name.starts_with("libtorch") || name.starts_with("c10.");
  });
}

// The newest toolkit that the GPU and its driver both allow. Nothing while neither sets a limit.
// Machine code runs on any driver of its major, but PTX only on one that is as new.
std::optional<ToolkitVersion> newest_toolkit(const Machine& machine, bool needs_ptx) {
  const Architecture* architecture = machine.architecture();
  const bool is_retired = architecture != nullptr && architecture->last_toolkit;
  if (machine.driver_is_assumed() && !machine.last_cuda() && !is_retired) return std::nullopt;
  ToolkitVersion newest = machine.driver().cuda;
  newest = std::min(newest, machine.last_cuda().value_or(newest));
  if (!needs_ptx)
    newest = std::max(newest, newest_usable_cuda(machine, newest.major).value_or(newest));
  if (is_retired) newest = std::min(newest, *architecture->last_toolkit);
  // No toolkit was released for CUDA 12.7.
  if (machine.knowledge().toolkit_up_to(newest).driver_only) --newest.minor;
  return newest;
}

// The product or package of NVIDIA's that the file is part of; empty for anyone else's.
std::string nvidias_product(const CodeContext& code) {
  const Context& context = code.context;
  if (code.library && context.machine.knowledge().library(code.library->name)->nvidia)
    return code.library->name;
  if (const std::optional<Package>& package = context.component.package)
    return context.software().is_supplier(package->name) ? package->name : "";
  const Family* family = context.software().cuda_family_of_file(file_name(code.path));
  return family != nullptr ? family->name : "";
}

std::string product_of(const CodeContext& code) {
  std::string nvidias = nvidias_product(code);
  if (!nvidias.empty()) return nvidias;
  return code.library ? code.library->name : code.context.component.name;
}

// The toolkit that built it, if that cannot build for the GPU.
std::optional<ToolkitVersion> unfit_toolkit(const CodeContext& code) {
  const Machine& machine = code.context.machine;
  const std::optional<ToolkitVersion> toolkit = code.toolkit;
  const Architecture* architecture = machine.architecture();
  if (architecture == nullptr || !toolkit || can_build_for(*architecture, *toolkit))
    return std::nullopt;
  return toolkit;
}

std::set<CodeImage> images_of(const CodeContext& code) {
  if (code.file == nullptr) return code.stated->images;
  std::set<CodeImage> images;
  for (const ModuleGroup& group : code.file->modules) {
    for (const auto& [image, totals] : group.images) images.insert(image);
  }
  return images;
}

bool has_only_ptx_for_gpu(const CodeContext& code) {
  std::set<ImageKind> kinds;
  for (const CodeImage& image : images_of(code)) {
    if (fits_gpu(image, code.context.machine)) kinds.insert(image.kind);
  }
  return kinds.contains(ImageKind::kPtx) && !kinds.contains(ImageKind::kCubin);
}

// Later releases drop old GPUs and add new ones, so the code that it has shows which way to go.
ChangeBuild::Wanted release_with_gpu(const CodeContext& code) {
  const Machine& machine = code.context.machine;
  bool is_all_newer = true;
  bool is_all_older = true;
  for (const CodeImage& image : images_of(code)) {
    is_all_newer = is_all_newer && image.arch.capability > machine.capability();
    is_all_older = is_all_older && image.arch.capability < machine.capability();
  }
  if (const std::optional<ToolkitVersion> toolkit = unfit_toolkit(code)) {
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

// A build that the tables do not know. A library that is pinned moves only with its importer.
Plan advise_unlisted(ChangeBuild step, const Context& context) {
  if (const Component* importer = context.importer();
      importer != nullptr && pins(*importer, context)) {
    step.wanted = ChangeBuild::Wanted::kReleaseOfImporter;
    step.other.name = importer->name;
  }
  return advise_search(std::move(step), context);
}

Plan advise_install(const CodeContext& code) {
  const Context& context = code.context;
  ChangeBuild step{.product = product_of(code), .gpu = context.machine.capability()};
  // These have one build for each release. Other packages may have several.
  if (!nvidias_product(code).empty() || may_lack_source(context))
    step.wanted = release_with_gpu(code);
  if (unfit_toolkit(code)) step.toolkits = toolkits_for(context.machine);
  return advise_unlisted(step, context);
}

Plan advise_rebuild(const CodeContext& code, const std::optional<BuildPackage>& command) {
  const Machine& machine = code.context.machine;
  Rebuild step{.gpu = machine.capability()};
  if (const std::optional<ToolkitVersion> toolkit = unfit_toolkit(code)) {
    step.toolkits = toolkits_for(machine);
    // Earlier toolkits can build for a renumbered GPU, only not under this number.
    if (!machine.architecture()->former_capability) step.unfit_toolkit = toolkit;
  }
  if (command) {
    step.deletes_build_folder = !command->package.source_folder.empty();
    return plan_of(step, *command);
  }
  const bool is_extension = code.file != nullptr && is_pytorch_extension(*code.file);
  step.deletes_build_folder = is_extension && !comes_ready_built(code);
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
  const std::optional<ToolkitVersion> newest = newest_toolkit(machine, false);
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

bool comes_ready_built(const CodeContext& code) {
  const std::optional<Package>& package = code.context.component.package;
  const bool is_installed = package && package->installer != Installer::kNone;
  if (rebuild_for_gpu(code.context)) return package->is_prebuilt;
  return is_installed || code.library || !nvidias_product(code).empty();
}

std::vector<Plan> advise_build_for_gpu(const CodeContext& code) {
  if (auto release = advise_other_release(code.context)) return {*release};
  const std::optional<BuildPackage> command = rebuild_for_gpu(code.context);
  if (!comes_ready_built(code)) return {advise_rebuild(code, command)};
  std::vector<Plan> fixes = {advise_install(code)};
  if (command) {
    fixes.push_back(advise_rebuild(code, command));
  } else if (may_lack_source(code.context) && nvidias_product(code).empty()) {
    fixes.emplace_back(advise_rebuild(code, command)).preface = "if its source is published, ";
  }
  return fixes;
}

std::optional<Plan> advise_older_build(const CodeContext& code) {
  if (auto release = advise_other_release(code.context)) return *release;
  const Machine& machine = code.context.machine;
  const Architecture* architecture = machine.architecture();
  const ToolkitVersion newest =
      newest_toolkit(machine, has_only_ptx_for_gpu(code)).value_or(machine.driver().cuda);
  if (architecture != nullptr && newest < architecture->first_toolkit) return std::nullopt;
  ToolkitSpan toolkits{.newest = newest};
  if (architecture != nullptr) toolkits.oldest = architecture->first_toolkit;
  const bool is_nvidias = !nvidias_product(code).empty();
  if (!is_nvidias && !code.library && !code.context.component.package)
    return plan_of(Rebuild{.wanted = Rebuild::Wanted::kWithToolkit, .toolkits = toolkits});
  return advise_unlisted(
      {.wanted = is_nvidias ? ChangeBuild::Wanted::kOlderRelease : ChangeBuild::Wanted::kOtherBuild,
       .product = product_of(code),
       .toolkits = toolkits},
      code.context);
}

}  // namespace kernfit::rules
