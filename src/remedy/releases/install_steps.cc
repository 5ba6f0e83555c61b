#include "remedy/releases/install_steps.h"

#include <algorithm>

#include "base/text.h"
#include "subjects/project/resolve.h"
#include "subjects/resolver/base_environment.h"
#include "subjects/resolver/need.h"
#include "subjects/wheels/wheel_volume.h"

namespace kernfit::remedy {
namespace {

// The place of a new environment is known only to its Python.
Step for_new_environment(const SetVariable& step) {
  const std::string_view site = subjects::kNewSite;
  const std::string value = step.value.empty() ? join(step.first_folders, ":") : step.value;
  if (!contains(value, site)) return step;
  std::string text = " " + step.name + "=";
  for (std::size_t at = 0; at < value.size();) {
    const std::size_t found = std::min(value.find(site, at), value.size());
    text += found == at ? "\"$site\"" : shell_quote(value.substr(at, found - at));
    at = found == at ? at + site.size() : found;
  }
  if (step.value.empty()) text += "${" + step.name + ":+:$" + step.name + "}";
  const std::string find_site = "site=$(python -c 'import site; print(site.getsitepackages()[0])')";
  return Manual{
      "set " + step.name, find_site + "\nexport" + text, {{{}, find_site}, {{"export"}, "", text}}};
}

// What an installer would leave behind, or would take for the release that is asked for.
Texts names_to_uninstall(const subjects::BaseEnvironment& base, const Outcome& outcome,
                         const Texts& installed) {
  Texts names;
  for (const auto& [name, member] : base.members) {
    const std::string version = outcome.version_of(name);
    const bool is_gone =
        outcome.set().release(name) == nullptr && std::ranges::count(installed, name) == 0;
    if (is_gone || outcome.project.options.trial.renewed.contains(name) ||
        member.package.version.starts_with(version + "+"))
      names.push_back(name);
  }
  return names;
}

}  // namespace

std::vector<Step> install_steps(const Cure& cure, const Outcome& present, Installer installer,
                                const Knowledge& knowledge) {
  const Outcome& outcome = cure.outcome;
  const subjects::BaseEnvironment* base = outcome.project.options.trial.base.get();
  const auto installed_version = [&](const std::string& name) {
    return base != nullptr && base->members.contains(name) &&
                   !outcome.project.options.trial.renewed.contains(name)
               ? base->members.at(name).package.version
               : "";
  };
  Install install{installer};
  Texts names;
  const auto add = [&](const std::string& name, const std::string& extras,
                       const std::string& version) {
    if (std::ranges::count(names, name) > 0 ||
        (!version.empty() && version == installed_version(name) && extras.empty()))
      return;
    names.push_back(name);
    install.requirements.push_back(name + (extras.empty() ? "" : "[" + extras + "]") +
                                   (version.empty() ? "" : "==" + version));
  };
  for (const subjects::InstallerRun& run : declaration_on_trial(outcome.project).installs) {
    for (const subjects::Wanted& each : run.requirements) {
      std::string version = outcome.version_of(each.name);
      if (version.empty()) version = subjects::exact_version(each.specifier);
      const bool has_old_extra = base != nullptr && base->members.contains(each.name) &&
                                 base->members.at(each.name).extra == each.extras;
      add(each.name, has_old_extra && version == installed_version(each.name) ? "" : each.extras,
          version);
    }
    for (const subjects::Traced& page : run.find_links) install.links.push_back(page.str());
  }
  for (const ResolvedRelease& each : outcome.set().resolution.packages) {
    const bool has_moved = base != nullptr
                               ? base->members.contains(each.name)
                               : each.is_for_gpu && !knowledge.software().is_supplier(each.name) &&
                                     each.required_by != Texts{"torch"} &&
                                     each.version != present.version_of(each.name);
    if (has_moved && !each.version.empty()) add(each.name, "", each.version);
  }

  // What the user asked about comes first.
  move_to_front(install.requirements, [&](const std::string& text) {
    const ResolvedRelease* old = present.set().release(subjects::Need(text).name);
    return old != nullptr && old->is_asked_for;
  });
  std::vector<Step> steps;
  if (const Texts old = base != nullptr ? names_to_uninstall(*base, outcome, names) : Texts();
      !old.empty())
    steps.emplace_back(Uninstall{installer, old});
  if (!install.requirements.empty()) steps.emplace_back(install);
  for (const SetVariable& each : outcome.project.options.trial.variables)
    steps.push_back(for_new_environment(each));
  return steps;
}

Install install_of_list(const subjects::Declaration& list, Installer installer) {
  Install install{installer};
  for (const subjects::InstallerRun& run : list.installs) {
    for (const subjects::Wanted& each : run.requirements)
      install.requirements.push_back(
          each.name + (each.extras.empty() ? "" : "[" + each.extras + "]") + each.specifier);
    for (const subjects::Traced& page : run.find_links) install.links.push_back(page.str());
  }
  return install;
}

}  // namespace kernfit::remedy
