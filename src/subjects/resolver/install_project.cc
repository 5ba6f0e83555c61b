#include "subjects/resolver/install_project.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "subjects/project/counting.h"
#include "subjects/project/discovery.h"
#include "subjects/project/images.h"
#include "subjects/resolver/installed_set.h"

namespace kernfit::subjects {
namespace {

// Ubuntu 24.04's first, and then outwards, the older side first since old pins need it.
constexpr std::array kPythonsToTry = {12, 11, 10, 13, 9, 8, 14, 7, 6};
// Those of Ubuntu 22.04 and 26.04, which many users have too.
constexpr std::array kOtherLikelyPythons = {10, 14};

class DeclarationInstaller {
 public:
  DeclarationInstaller(const Declaration& declaration, const Project& project, Resolver& resolver,
                       const Knowledge& knowledge)
      : declaration_(declaration), project_(project), resolver_(resolver), knowledge_(knowledge) {}

  Installed install() {
    const std::string name =
        project_.is_named ? "the real wheels" : "the real wheels of " + declaration_.path;
    const Location place = project_.is_named ? "" : project_.sources.shown(declaration_.path);
    try {
      return {install_for_likely_pythons(), {}};
    } catch (const Unresolvable& error) {
      return {{}, Gap{name, place, error.what() + std::string(kByCatalogue), true, error.remedy}};
    } catch (const IndexError& error) {
      return {{},
              Gap{name, place, error.what() + std::string(kByCatalogue), error.is_absent,
                  error.is_absent ? "check again with uv and a network, or pass --offline"
                                  : "check again, or pass --offline"}};
    } catch (const ReadError& error) {
      return {{}, Gap{name, place, error.what(), false}};
    }
  }

 private:
  static constexpr const char* kByCatalogue = "; so only the catalogue was used";

  Replay replay_for(int minor) const {
    ProjectOptions options = project_.options;
    options.python = {{3, minor}};
    return replay(declaration_, options, resolver_, knowledge_);
  }

  bool is_allowed(int minor) const {
    return (declaration_.pythons & only_python({{3, minor}})) != 0;
  }

  // This spares the resolver the Pythons for which a pinned framework is known to have no wheel.
  bool has_wheels(int minor) const {
    ProjectOptions options = project_.options;
    options.python = {{3, minor}};
    return std::ranges::all_of(resolve(declaration_, options, knowledge_),
                               [&](const Resolved& each) {
                                 return !each.build || each.build->has_wheel_for(options.python);
                               });
  }

  std::vector<int> pythons_to_try(const LibraryVersion& stated) const {
    if (stated.parts.size() > 1) {
      if (is_older(stated, {{3, 6}}))
        throw Unresolvable("uv does not resolve for Python " + stated.str(), Gap::kInstallIt);
      return {stated.parts[1]};
    }
    if (!declaration_.image.empty() && declaration_.has_system_python)
      throw Unresolvable("the image's Python is not known", "name it with --python-version");
    std::vector<int> minors(kPythonsToTry.begin(), kPythonsToTry.end());
    const LibraryVersion& first =
        project_.is_typed ? project_.options.own_python : project_.options.trial.python;
    if (const std::vector<int>& own = first.parts; own.size() > 1 && own[0] == 3) {
      std::erase(minors, own[1]);
      minors.insert(minors.begin(), own[1]);
    }
    std::erase_if(minors, [&](int minor) { return !is_allowed(minor) || !has_wheels(minor); });
    if (minors.empty())
      throw Unresolvable("no likely Python suits it", "name one with --python-version");
    return minors;
  }

  // A contradiction ends the search, since it is about versions and not about the Python.
  Replay first_that_resolves(const std::vector<int>& minors) const {
    std::optional<Replay> first;
    for (const int minor : minors) {
      Replay found = replay_for(minor);
      if (found.is_contradiction || (!found.refusal && !found.lacks_wheels)) return found;
      const bool may_be_python = found.lacks_wheels;
      if (!first || (first->refusal && !found.refusal)) first = std::move(found);
      if (!may_be_python) break;
    }
    if (first->refusal)
      throw Unresolvable(first->refusal->reason, "mend the requirement on " + first->refusal->name +
                                                     ", or name its index with --allow-index");
    return std::move(*first);
  }

  bool gets_other_gpu_packages(const InstalledSet& set, const Replay& first,
                               const Replay& other) const {
    const auto version_in = [](const Replay& replay, const std::string& name) {
      return replay.releases.contains(name) ? replay.releases.at(name).version : "none";
    };
    Texts names;
    for (const ResolvedRelease& each : set.resolution.packages) {
      if (each.is_for_gpu) names.push_back(each.name);
    }
    for (const auto& [name, release] : other.releases) {
      if (knowledge_.catalogue().is_gpu_package(name)) names.push_back(name);
    }
    return std::ranges::any_of(names, [&](const std::string& name) {
      return version_in(first, name) != version_in(other, name);
    });
  }

  std::vector<InstalledSet> install_for_likely_pythons() const {
    LibraryVersion stated = project_.options.stated_python(declaration_);
    if (stated.parts.size() < 2 && declaration_.has_system_python)
      stated = identify_image(declaration_.image, knowledge_).python;
    const Replay first = first_that_resolves(pythons_to_try(stated));
    std::vector<InstalledSet> sets = {
        read_installed_set(first, declaration_, project_, resolver_, knowledge_)};
    if (stated.parts.size() > 1 || project_.is_typed || first.refusal ||
        !project_.options.trial.path.empty())
      return sets;
    for (const int minor : kOtherLikelyPythons) {
      if (minor == first.python.parts[1] || !is_allowed(minor) || !has_wheels(minor)) continue;
      try {
        const Replay other = replay_for(minor);
        if (!other.refusal && other.left_out.size() <= first.left_out.size() &&
            gets_other_gpu_packages(sets.front(), first, other))
          sets.push_back(read_installed_set(other, declaration_, project_, resolver_, knowledge_));
      } catch (const std::runtime_error&) {
        // What stops another Python says nothing about the likeliest.
      }
    }
    return sets;
  }

  const Declaration& declaration_;
  const Project& project_;
  Resolver& resolver_;
  const Knowledge& knowledge_;
};

void install_declarations(Project& project, Resolver& resolver, const Knowledge& knowledge) {
  constexpr std::size_t kMostResolved = 8;
  // Beside the README's route the others only inform, which is not worth their wheels.
  const bool has_readme = has_readme_route(project);
  const auto has_question = [&](const InstallerRun& run) {
    return std::ranges::any_of(run.requirements, [&](const Wanted& each) {
      return project.is_typed || !knowledge.catalogue().is_plain_package(each.name) ||
             !each.extras.empty();
    });
  };
  std::vector<Declaration*> chosen;
  for (Declaration& each : project.declarations) {
    const bool is_route = each.is_route && !has_readme && !is_for_developers(each.path);
    // A setup.py may be all that there is.
    const bool may_decide = each.is_main || is_route || (each.counts && project.main() == nullptr);
    const std::string& only = project.options.trial.path;
    if ((only.empty() ? may_decide : each.path == only) &&
        std::ranges::any_of(each.installs, has_question))
      chosen.push_back(&each);
  }
  move_to_front(chosen, [](const Declaration* each) { return is_at_top(each->path); });
  move_to_front(chosen, [](const Declaration* each) { return each->is_main; });
  chosen.resize(std::min(chosen.size(), kMostResolved));
  for (Declaration* each : chosen) {
    each->installed = std::make_shared<Installed>(
        DeclarationInstaller(*each, project, resolver, knowledge).install());
    each->has_gpu_wheels = std::ranges::any_of(each->installed->sets, [](const InstalledSet& set) {
      return set.has_gpu_package() || set.resolution.packages.empty();
    });
  }
}

}  // namespace

Project resolve_project(const Project& project, Resolver& resolver, const Knowledge& knowledge) {
  FoundProject found = *project.found;
  found.project.sources = project.sources;
  found.project.options = project.options;
  Project again = read_project(std::move(found), knowledge, [&](Project& read) {
    install_declarations(read, resolver, knowledge);
  });
  if (std::ranges::none_of(project.gaps, &ProjectGap::ends_with_build))
    std::erase_if(again.gaps, [](const ProjectGap& each) { return each.ends_with_build; });
  return again;
}

}  // namespace kernfit::subjects
