#include "rules/packages/package_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "rules/advice.h"
#include "rules/packages/build_choice.h"
#include "rules/packages/commands.h"

namespace kernfit::rules {
namespace {

// The frameworks' own packages for older majors are no longer released.
constexpr int kOldestOfferedMajor = 12;

bool is_in_builds(const Context& context) {
  const std::string name = normalise_name(context.component.name);
  return name == "torch" || (name.starts_with("torch") &&
                             context.machine.knowledge().catalogue().lead_of(name) == "torch");
}

std::vector<std::string> wheel_arguments(const Build& build, const Context& context) {
  const std::string local = build.full_version().substr(build.version.size());
  std::vector<std::string> words = {build.package + "==" + build.full_version()};
  for (const Component& other : context.stack.components) {
    const std::string version = build.companion(normalise_name(other.name));
    const bool has_local = other.name != "torchaudio" || !is_older(release_of(version), {{0, 10}});
    if (!version.empty() && other.subject == context.component.subject)
      words.push_back(other.name + "==" + version + (has_local ? local : ""));
  }
  if (!local.empty()) {
    const MakersIndex& index = context.machine.knowledge().catalogue().indexes.at(build.package);
    words.insert(words.end(),
                 {"--extra-index-url", replace_all(index.address, "{variant}", build.variant)});
  } else if (release_of(build.version) == release_of(context.component.package->version)) {
    words.insert(words.begin(), "--force-reinstall");  // pip takes 2.4.1+cpu for 2.4.1
  }
  return words;
}

// The least disruptive build of the catalogue that the rules pass.
std::optional<std::string> advise_build(const Context& context, bool only_default) {
  const Package& package = *context.component.package;
  const bool is_conda = package.installer == Installer::kConda;
  if (!has_install_command(package)) return std::nullopt;
  const Platform platform = context.machine.target().platform.value_or(Platform{"linux", "amd64"});
  std::vector<const Build*> builds = context.machine.knowledge().catalogue().builds_of("torch");
  std::erase_if(builds, [&](const Build* build) {
    const bool can_be_named = build->is_default || (!only_default && !build->is_plain);
    return build->platform != platform || build->channel != (is_conda ? "conda-forge" : "") ||
           !can_be_named || !build->has_wheel_for(context.component.python);
  });
  sort_by_disruption(builds, package.version, context.component.cuda);
  const auto* chosen = find_first(builds, [&](const Build* build) {
    return verdict_of(*build, context.machine) == Verdict::kRuns;
  });
  if (chosen == nullptr) return std::nullopt;
  const Build& build = **chosen;
  // Then the fault is not one of the build.
  if (release_of(build.version) == release_of(package.version) &&
      context.component.cuda == build.cuda)
    return std::nullopt;
  const Texts words =
      is_conda ? Texts{"--channel", "conda-forge",
                       fmt::format("pytorch={}=cuda{}*", build.version, build.cuda->packed())}
               : wheel_arguments(build, context);
  return fmt::format("install the build for CUDA {}:\n{}", build.cuda->str(),
                     install_command(package, words));
}

// For a framework with a package for each CUDA major.
std::optional<std::string> advise_other_major(const Context& context) {
  const Framework* framework = context.framework();
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(context.machine, std::nullopt);
  const Package& package = *context.component.package;
  if (framework == nullptr || !contains(framework->pip, "{major}") || !is_from_wheel(package) ||
      !cuda || cuda->major < kOldestOfferedMajor || !context.component.cuda ||
      context.component.cuda->major == cuda->major) {
    return std::nullopt;
  }
  std::vector<std::string> old;
  for (const Package& member : context.component.framework->packages) {
    if (cuda_major_in_name(normalise_name(member.name))) old.push_back(member.name);
  }
  return fmt::format(
      "install the build for CUDA {}:\n{}{}", cuda->major,
      old.empty() ? "" : uninstall_command(package, old) + "\n",
      install_command(package, {"--upgrade", *context.software().fill(framework->pip, cuda)}));
}

std::vector<std::string> build_settings(const Context& context) {
  const Framework* own = context.framework();
  const Framework* base = context.software().framework(context.component.extends);
  Texts settings = {"CUDAARCHS={sm}"};  // CMake's
  if (base != nullptr) settings = base->rebuild;
  if (own != nullptr) settings = own->rebuild;
  std::set<Capability> gpus = {context.machine.capability()};
  for (const Target& other : context.machine.target().alongside) gpus.insert(*other.capability);
  Texts packed;
  Texts dotted;
  for (const Capability gpu : gpus) {
    packed.push_back(std::to_string(gpu.packed()));
    dotted.push_back(gpu.str());
  }
  for (std::string& setting : settings)
    setting = replace_all(replace_all(setting, "{sm}", join(packed, ";")), "{capability}",
                          join(dotted, ";"));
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

std::optional<std::string> advise_other_release(const Context& context) {
  if (!context.component.package) return std::nullopt;
  if (const Component* importer = context.importer();
      importer != nullptr && importer->brought_by.empty()) {
    if (auto advice = advise_other_release(context.of(*importer))) return advice;
    return advise_pinned_release(*importer, *context.component.package);
  }
  if (!is_in_builds(context)) return advise_other_major(context);
  return advise_build(context.base() != nullptr ? context.of(*context.base()) : context, false);
}

void add_default_index_advice(const Context& context, std::vector<Finding>& findings) {
  const auto needs_index = [](const std::string& fix) {
    return contains(fix, "--extra-index-url");
  };
  for (Finding& finding : findings) {
    if (normalise_name(context.component.name) != "torch" ||
        std::ranges::none_of(finding.fixes, needs_index))
      continue;
    if (const auto advice = advise_build(context, true))
      finding.fixes.push_back("from the default index, " + *advice);
  }
}

bool may_lack_source(const Context& context) {
  const std::optional<Package>& package = context.component.package;
  return package && is_from_wheel(*package) && package->is_prebuilt &&
         package->source_folder.empty() &&
         context.software().framework_of_package(package->name) == nullptr;
}

std::optional<std::string> rebuild_for_gpu(const Context& context) {
  const Component& component = context.component;
  const Framework* framework = context.framework();
  const auto names_gpu = [](const std::string& setting) { return contains(setting, "{"); };
  const bool is_prebuilt =
      (framework != nullptr && find_first(framework->rebuild, names_gpu) == nullptr) ||
      is_in_builds(context) || context.software().is_supplier(component.name) ||
      may_lack_source(context) ||
      (framework == nullptr && context.software().framework_of_package(component.name) != nullptr);
  if (!component.package || (is_prebuilt && component.package->source_folder.empty()))
    return std::nullopt;
  return rebuild_command(*component.package, build_settings(context));
}

std::string advise_cuda_build(const Context& context) {
  const Framework& framework = *context.framework();
  const Package& package = *context.component.package;
  std::string general = fmt::format("install a build of {} with CUDA", framework.name);
  if (package.installer == Installer::kConda) {
    return framework.conda.empty() ? general
                                   : general + ":\n" + install_command(package, {framework.conda});
  }
  if (is_in_builds(context)) {
    if (context.base() != nullptr) return advise_matching_build(context);
    return advise_build(context, false).value_or(general + ", from its makers' own package index");
  }
  if (framework.pip.empty()) {
    const std::optional<std::string> command = rebuild_for_gpu(context);
    return command ? "build it with CUDA:\n" + *command : general;
  }
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(context.machine, std::nullopt);
  const std::optional<std::string> wanted = context.software().fill(framework.pip, cuda);
  if (!wanted || !cuda || cuda->major < kOldestOfferedMajor || !is_from_wheel(package) ||
      context.machine.is_windows()) {
    return general;
  }
  return general + ":\n" +
         (framework.gpu_plugin ? "" : uninstall_command(package, {package.name}) + "\n") +
         install_command(package, {*wanted});
}

std::string advise_matching_build(const Context& context) {
  const Component& base = *context.base();
  const Package& package = *context.component.package;
  const std::string cuda = base.cuda ? " and CUDA " + base.cuda->str() : "";
  std::string general =
      fmt::format("install a build of {} for {}{}", package.name, base.str(), cuda);
  if (is_in_builds(context)) {
    const Build* build =
        find_first(context.machine.knowledge().catalogue().builds, [&](const Build& each) {
          return each.package == base.name && each.is_default &&
                 release_of(each.version) == release_of(base.package->version) &&
                 each.cuda == base.cuda;
        });
    const std::string version =
        build != nullptr ? build->companion(normalise_name(package.name)) : "";
    if (version.empty() || !is_from_wheel(package) || !is_from_wheel(*base.package) ||
        context.machine.is_windows()) {
      return general + ", from where " + base.name + " came";
    }
    return general + ":\n" +
           install_command(package,
                           {"--force-reinstall", "--no-deps", package.name + "==" + version});
  }
  if (may_lack_source(context)) return general;
  const std::optional<std::string> command = rebuild_command(package, build_settings(context));
  return command ? fmt::format("rebuild it with {}{}:\n{}", base.str(), cuda, *command) : general;
}

}  // namespace kernfit::rules
