#include "rules/packages/package_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "rules/advice.h"
#include "rules/packages/build_choice.h"

namespace kernfit::rules {
namespace {

// The frameworks' own packages for older majors are no longer released.
constexpr int kOldestOfferedMajor = 12;

bool is_in_builds(const Context& context) {
  const std::string name = normalise_name(context.component.name);
  return name == "torch" || (name.starts_with("torch") &&
                             context.machine.knowledge().catalogue().lead_of(name) == "torch");
}

Install install_wheels(const Build& build, const Context& context) {
  const std::string local = build.full_version().substr(build.version.size());
  Install step{context.component.package->installer, {build.package + "==" + build.full_version()}};
  for (const Component& other : context.stack.components) {
    const std::string version = build.companion(normalise_name(other.name));
    const bool has_local = other.name != "torchaudio" || !is_older(release_of(version), {{0, 10}});
    if (!version.empty() && other.subject == context.component.subject)
      step.requirements.push_back(other.name + "==" + version + (has_local ? local : ""));
  }
  if (!local.empty()) {
    for (const std::string& pin : step.requirements)
      step.links.push_back(
          context.machine.knowledge().catalogue().page_of(build, pin.substr(0, pin.find('='))));
  } else if (release_of(build.version) == release_of(context.component.package->version)) {
    step.reinstalls = true;  // pip takes 2.4.1+cpu for 2.4.1
  }
  return step;
}

// The least disruptive build of the catalogue that the rules pass.
std::optional<Plan> advise_build(const Context& context, bool only_default) {
  const Package& package = *context.component.package;
  const bool is_conda = package.installer == Installer::kConda;
  if (!package.has_install_command()) return std::nullopt;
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
  // If the installed build is the one that passes, another build cannot cure the fault.
  if (release_of(build.version) == release_of(package.version) &&
      context.component.cuda == build.cuda)
    return std::nullopt;
  const ChangeBuild goal{.wanted = ChangeBuild::Wanted::kForCuda, .cuda = build.cuda->str()};
  if (!is_conda) return plan_of(goal, install_wheels(build, context));
  return plan_of(goal, Install{.installer = Installer::kConda,
                               .requirements = {fmt::format("pytorch={}=cuda{}*", build.version,
                                                            build.cuda->packed())},
                               .channel = "conda-forge"});
}

// For a framework with a package for each CUDA major.
std::optional<Plan> advise_other_major(const Context& context) {
  const Framework* framework = context.framework();
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(context.machine, std::nullopt);
  const Package& package = *context.component.package;
  if (framework == nullptr || !contains(framework->pip, "{major}") || !package.is_from_wheel() ||
      !cuda || cuda->major < kOldestOfferedMajor || !context.component.cuda ||
      context.component.cuda->major == cuda->major) {
    return std::nullopt;
  }
  std::vector<std::string> old;
  for (const Package& member : context.component.framework->packages) {
    if (cuda_major_in_name(normalise_name(member.name))) old.push_back(member.name);
  }
  Plan plan = plan_of(
      ChangeBuild{.wanted = ChangeBuild::Wanted::kForCuda, .cuda = std::to_string(cuda->major)});
  if (!old.empty()) plan.steps.emplace_back(Uninstall{package.installer, old});
  plan.steps.emplace_back(Install{.installer = package.installer,
                                  .requirements = {*context.software().fill(framework->pip, cuda)},
                                  .upgrades = true});
  return plan;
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

std::optional<Plan> advise_pinned_release(const Component& importer, const Package& library) {
  if (!importer.package || !library.is_from_wheel()) return std::nullopt;
  const Requirement* pin = importer.package->requirement(normalise_name(library.name));
  constexpr std::size_t kWhole = 4;
  if (pin == nullptr || satisfies(library.version, pin->specifier, kWhole) != false)
    return std::nullopt;
  return plan_of(ChangeBuild{.wanted = ChangeBuild::Wanted::kRequiredByImporter,
                             .other = {.name = importer.name}},
                 Install{library.installer, {library.name + pin->specifier}});
}

std::optional<Plan> advise_other_release(const Context& context) {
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
  const auto needs_index = [](const Plan& fix) {
    const auto* step = fix.find<Install>();
    return step != nullptr && !step->links.empty();
  };
  for (Finding& finding : findings) {
    if (normalise_name(context.component.name) != "torch" ||
        std::ranges::none_of(finding.fixes, needs_index))
      continue;
    if (const auto advice = advise_build(context, true))
      finding.fixes.emplace_back(*advice).preface = "from the default index, ";
  }
}

bool may_lack_source(const Context& context) {
  const std::optional<Package>& package = context.component.package;
  return package && package->is_from_wheel() && package->is_prebuilt &&
         package->source_folder.empty() &&
         context.software().framework_of_package(package->name) == nullptr;
}

std::optional<BuildPackage> rebuild_for_gpu(const Context& context) {
  const Component& component = context.component;
  const Framework* framework = context.framework();
  const auto names_gpu = [](const std::string& setting) { return contains(setting, "{"); };
  const bool is_prebuilt =
      (framework != nullptr && find_first(framework->rebuild, names_gpu) == nullptr) ||
      is_in_builds(context) || context.software().is_supplier(component.name) ||
      may_lack_source(context) ||
      (framework == nullptr && context.software().framework_of_package(component.name) != nullptr);
  if (!component.package || !component.package->is_from_wheel() ||
      (is_prebuilt && component.package->source_folder.empty()))
    return std::nullopt;
  return BuildPackage{*component.package, build_settings(context)};
}

Plan advise_cuda_build(const Context& context) {
  const Framework& framework = *context.framework();
  const Package& package = *context.component.package;
  ChangeBuild goal{ChangeBuild::Wanted::kWithCuda, framework.name};
  if (package.installer == Installer::kConda)
    return framework.conda.empty() ? plan_of(goal)
                                   : plan_of(goal, Install{package.installer, {framework.conda}});
  if (is_in_builds(context)) {
    if (context.base() != nullptr) return advise_matching_build(context);
    goal.needs_other_index = true;
    return advise_build(context, false).value_or(plan_of(goal));
  }
  if (framework.pip.empty()) {
    const std::optional<BuildPackage> command = rebuild_for_gpu(context);
    return command ? plan_of(Rebuild{Rebuild::Wanted::kWithCuda}, *command) : plan_of(goal);
  }
  const std::optional<ToolkitVersion> cuda = newest_usable_cuda(context.machine, std::nullopt);
  const std::optional<std::string> wanted = context.software().fill(framework.pip, cuda);
  if (!wanted || !cuda || cuda->major < kOldestOfferedMajor || !package.is_from_wheel() ||
      context.machine.is_windows()) {
    return plan_of(goal);
  }
  const Install install{package.installer, {*wanted}};
  return framework.gpu_plugin
             ? plan_of(goal, install)
             : plan_of(goal, Uninstall{package.installer, {package.name}}, install);
}

Plan advise_matching_build(const Context& context) {
  const Component& base = *context.base();
  const Package& package = *context.component.package;
  ChangeBuild goal{ChangeBuild::Wanted::kForFramework, package.name, *base.package,
                   base.cuda ? base.cuda->str() : ""};
  if (is_in_builds(context)) {
    const Build* build =
        find_first(context.machine.knowledge().catalogue().builds, [&](const Build& each) {
          return each.package == base.name && each.is_default &&
                 release_of(each.version) == release_of(base.package->version) &&
                 each.cuda == base.cuda;
        });
    const std::string version =
        build != nullptr ? build->companion(normalise_name(package.name)) : "";
    if (version.empty() || !package.is_from_wheel() || !base.package->is_from_wheel() ||
        context.machine.is_windows()) {
      goal.needs_other_index = true;
      return plan_of(goal);
    }
    return plan_of(goal, Install{.installer = package.installer,
                                 .requirements = {package.name + "==" + version},
                                 .reinstalls = true,
                                 .skips_dependencies = true});
  }
  if (may_lack_source(context) || !package.is_from_wheel()) return plan_of(goal);
  return plan_of(
      Rebuild{.wanted = Rebuild::Wanted::kForFramework, .framework = goal.other, .cuda = goal.cuda},
      BuildPackage{package, build_settings(context)});
}

}  // namespace kernfit::rules
