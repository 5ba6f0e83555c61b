#include "rules/package_advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "rules/advice.h"
#include "rules/commands.h"
#include "rules/image_fit.h"

namespace kernfit {
namespace {

// The frameworks' own packages for older majors are no longer released.
constexpr int kOldestOfferedMajor = 12;

const std::string* companion_in(const Build& build, const std::string& package) {
  const std::string lead = normalise_name(package) + "==";
  return find_first(build.companions,
                    [&](const std::string& pin) { return pin.starts_with(lead); });
}

bool is_in_builds(const Trial& trial) {
  return find_first(trial.software().builds, [&](const Build& build) {
           return build.package == normalise_name(trial.component.name) ||
                  companion_in(build, trial.component.name) != nullptr;
         }) != nullptr;
}

bool suits(const Build& build, const Trial& trial) {
  const auto fits = [&](const Arch& arch) {
    return fits_gpu({ImageKind::kCubin, arch, Compression::kNone, {}}, trial.machine);
  };
  LibraryVersion python = trial.component.python;
  python.parts.resize(std::min<std::size_t>(python.parts.size(), 2));
  const bool has_wheel = python.parts.empty() || (!is_older(python, build.python_from) &&
                                                  !is_older(build.python_to, python));
  return has_wheel && trial.machine.runs_programs_of(build.cuda) == Answer::kYes &&
         std::any_of(build.archs.begin(), build.archs.end(), fits);
}

// The first that suits from the installed release on, or else the last before it.
std::optional<std::string> advise_default_build(const Trial& trial) {
  const Package& package = *trial.component.package;
  const Platform amd64{"linux", "amd64"};
  if (!is_from_wheel(package) || trial.machine.target().platform.value_or(amd64) != amd64)
    return std::nullopt;
  const LibraryVersion installed = release_of(package.version);
  const Build* chosen = nullptr;
  for (const Build& build : trial.software().builds) {
    if (build.package != normalise_name(package.name) || !suits(build, trial)) continue;
    const bool is_installed =
        release_of(build.version) == installed && trial.component.cuda == build.cuda;
    if (is_installed) return std::nullopt;
    chosen = &build;
    if (!is_older(release_of(build.version), installed)) break;
  }
  if (chosen == nullptr) return std::nullopt;

  std::vector<std::string> words = {package.name + "==" + chosen->version};
  for (const Component& other : trial.stack.components) {
    const std::string* pin = companion_in(*chosen, other.name);
    if (pin != nullptr && other.subject == trial.component.subject) words.push_back(*pin);
  }
  // pip takes 2.4.1+cpu for 2.4.1.
  if (release_of(chosen->version) == installed) words.insert(words.begin(), "--force-reinstall");
  return fmt::format("install the build for CUDA {}:\n{}", chosen->cuda.str(),
                     install_command(package, words));
}

// For a framework with a package for each CUDA major.
std::optional<std::string> advise_other_major(const Trial& trial) {
  const Framework* framework = trial.framework();
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(trial.machine, std::nullopt);
  const Package& package = *trial.component.package;
  if (framework == nullptr || !contains(framework->pip, "{major}") || !is_from_wheel(package) ||
      !cuda || cuda->major < kOldestOfferedMajor || !trial.component.cuda ||
      trial.component.cuda->major == cuda->major) {
    return std::nullopt;
  }
  std::vector<std::string> old;
  for (const Package& member : trial.component.framework->packages) {
    if (cuda_major_in_name(normalise_name(member.name))) old.push_back(member.name);
  }
  return fmt::format(
      "install the build for CUDA {}:\n{}{}", cuda->major,
      old.empty() ? "" : uninstall_command(package, old) + "\n",
      install_command(package, {"--upgrade", *trial.software().fill(framework->pip, cuda)}));
}

std::vector<std::string> build_settings(const Trial& trial) {
  const Framework* own = trial.framework();
  const Framework* base = trial.software().framework(trial.component.extends);
  Texts settings = {"CUDAARCHS={sm}"};  // CMake's
  if (base != nullptr) settings = base->rebuild;
  if (own != nullptr) settings = own->rebuild;
  const Capability gpu = trial.machine.capability();
  for (std::string& setting : settings) {
    setting = replace_all(replace_all(setting, "{sm}", std::to_string(gpu.packed())),
                          "{capability}", gpu.str());
  }
  return settings;
}

}  // namespace

std::optional<ToolkitVersion> newest_usable_cuda(const Machine& machine, std::optional<int> major) {
  const Architecture* architecture = machine.architecture();
  std::optional<ToolkitVersion> newest;
  for (const Toolkit& toolkit : machine.knowledge().toolkits()) {
    const ToolkitVersion cuda = toolkit.version;
    const bool knows_gpu = architecture != nullptr && can_build_for(*architecture, cuda);
    if (knows_gpu && !toolkit.driver_only && cuda.major == major.value_or(cuda.major) &&
        machine.runs_programs_of(cuda) == Answer::kYes) {
      newest = cuda;
    }
  }
  return newest;
}

std::optional<std::string> advise_pinned_release(const Component& importer,
                                                 const Package& library) {
  if (!importer.package || !is_from_wheel(library)) return std::nullopt;
  const Requirement* pin = importer.package->requirement(normalise_name(library.name));
  constexpr std::size_t kWhole = 4;
  if (pin == nullptr || satisfies(library.version, pin->specifier, kWhole) != false)
    return std::nullopt;
  return fmt::format("install the release that {} asks for:\n{}", importer.name,
                     install_command(library, {library.name + pin->specifier}));
}

std::optional<std::string> advise_other_release(const Trial& trial) {
  if (!trial.component.package) return std::nullopt;
  if (const Component* importer = trial.importer();
      importer != nullptr && importer->brought_by.empty()) {
    if (auto advice = advise_other_release(trial.of(*importer))) return advice;
    return advise_pinned_release(*importer, *trial.component.package);
  }
  if (!is_in_builds(trial)) return advise_other_major(trial);
  return advise_default_build(trial.base() != nullptr ? trial.of(*trial.base()) : trial);
}

std::optional<std::string> rebuild_for_gpu(const Trial& trial) {
  const Component& component = trial.component;
  const Framework* framework = trial.framework();
  const auto names_gpu = [](const std::string& setting) { return contains(setting, "{"); };
  const bool is_prebuilt =
      (framework != nullptr && find_first(framework->rebuild, names_gpu) == nullptr) ||
      is_in_builds(trial) || trial.software().is_supplier(component.name) ||
      (framework == nullptr && trial.software().framework_of_package(component.name) != nullptr);
  if (!component.package || (is_prebuilt && component.package->source_folder.empty()))
    return std::nullopt;
  return rebuild_command(*component.package, build_settings(trial));
}

std::string advise_cuda_build(const Trial& trial) {
  const Framework& framework = *trial.framework();
  const Package& package = *trial.component.package;
  std::string general = fmt::format("install a build of {} with CUDA", framework.name);
  if (package.installer == Installer::kConda) {
    return framework.conda.empty() ? general
                                   : general + ":\n" + install_command(package, {framework.conda});
  }
  if (is_in_builds(trial)) {
    if (trial.base() != nullptr) return advise_matching_build(trial);
    return advise_default_build(trial).value_or(general + ", from its makers' own package index");
  }
  if (framework.pip.empty()) {
    const std::optional<std::string> command = rebuild_for_gpu(trial);
    return command ? "build it with CUDA:\n" + *command : general;
  }
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(trial.machine, std::nullopt);
  const std::optional<std::string> wanted = trial.software().fill(framework.pip, cuda);
  if (!wanted || !cuda || cuda->major < kOldestOfferedMajor || !is_from_wheel(package) ||
      trial.machine.is_windows()) {
    return general;
  }
  return general + ":\n" +
         (framework.gpu_plugin ? "" : uninstall_command(package, {package.name}) + "\n") +
         install_command(package, {*wanted});
}

std::string advise_matching_build(const Trial& trial) {
  const Component& base = *trial.base();
  const Package& package = *trial.component.package;
  const std::string cuda = base.cuda ? " and CUDA " + base.cuda->str() : "";
  std::string general =
      fmt::format("install a build of {} for {}{}", package.name, base.str(), cuda);
  if (is_in_builds(trial)) {
    const Build* build = find_first(trial.software().builds, [&](const Build& each) {
      return each.package == base.name &&
             release_of(each.version) == release_of(base.package->version) &&
             each.cuda == base.cuda;
    });
    const std::string* pin = build != nullptr ? companion_in(*build, package.name) : nullptr;
    if (pin == nullptr || !is_from_wheel(package) || !is_from_wheel(*base.package) ||
        trial.machine.is_windows()) {
      return general + ", from where " + base.name + " came";
    }
    return general + ":\n" + install_command(package, {"--force-reinstall", "--no-deps", *pin});
  }
  const std::optional<std::string> command = rebuild_command(package, build_settings(trial));
  return command ? fmt::format("rebuild it with {}{}:\n{}", base.str(), cuda, *command) : general;
}

}  // namespace kernfit
