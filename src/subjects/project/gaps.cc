#include "subjects/project/gaps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/counting.h"
#include "subjects/project/images.h"
#include "subjects/project/resolve.h"
#include "subjects/project/syntax/python_imports.h"
#include "subjects/project/syntax/script_metadata.h"

namespace kernfit::subjects {
namespace {

// A base image with CUDA alone is none, and nor is conda's toolkit.
bool names_framework(const Declaration& declaration, const Knowledge& knowledge) {
  const ImageFacts image = identify_image(declaration.image, knowledge);
  Pythons served = 0;
  for (const Pin& pin : declaration.pins) {
    if (!is_cuda_pin(pin) && !pin.is_constraint) served |= pin.pythons;
  }
  const bool serves_all =
      (declaration.pythons & declaration.pythons_with_other_packages & ~served) == 0 ||
      !declaration.python.parts.empty();
  return !declaration.julia_cuda.empty() ||
         (!declaration.image.empty() && image.cuda_image == nullptr) || (served != 0 && serves_all);
}

Gap gap_for_other_packages(const Declaration& declaration) {
  constexpr std::size_t kLongest = 60;
  Texts names;
  for (const Traced& each : declaration.other_packages) {
    const bool is_hidden = each.size() > kLongest || each.shown() == "...";
    names.push_back(is_hidden ? "a package" : each.shown());
  }
  if (const std::size_t more = declaration.other_package_count - names.size())
    names.push_back(counted(more, "more package"));
  return {join_in_prose(names), declaration.other_packages.front().place(), kNeedsUnknown};
}

void add_gaps_without_framework(const Declaration& declaration, std::vector<ProjectGap>& gaps) {
  if (!declaration.other_packages.empty())
    gaps.push_back({gap_for_other_packages(declaration), declaration.path});
  if (!declaration.optional_package.empty() && gaps_in(declaration).empty())
    gaps.push_back({{declaration.optional_package.shown(), declaration.optional_package.place(),
                     "only an extra or a group installs it", false,
                     "name the extra with --extra, and check again"},
                    declaration.path});
  if (!declaration.selector_place.empty() && declaration.optional_package.empty())
    gaps.push_back({{"a choice of extras or groups", declaration.selector_place, kNeedsUnknown},
                    declaration.path});
  for (const Gap& gap : declaration.gaps) {
    if (gap.yields_to_framework) gaps.push_back({gap, declaration.path});
  }
}

// Every GPU package that the project names, and the images, which may bring one.
Texts declared_names(const Project& project) {
  Texts names;
  for (const Declaration& each : project.declarations) {
    if (is_aside(each.path)) continue;
    names.insert(names.end(), each.named.begin(), each.named.end());
    if (!each.image.empty()) names.emplace_back(file_name(each.image.before(":").str()));
  }
  return names;
}

// Beside a framework, only the unconditional import of another one matters. With none, so does any
// module that the project lacks and the tables do not know.
void add_import_gaps(const Project& project, const ProjectFiles& files, bool has_framework,
                     bool compiles, const Catalogue& catalogue, std::vector<ProjectGap>& gaps) {
  const Texts declared = declared_names(project);
  bool needs_reason = !has_framework && !compiles && gaps.empty();
  Texts paths = files.python_sources;
  // What setup.py imports is then for that build.
  std::erase_if(paths,
                [&](const std::string& path) { return compiles && file_name(path) == "setup.py"; });
  for (const PythonImport& each : find_imports(project.sources, paths)) {
    const auto framework = catalogue.framework_modules.find(each.module);
    if (framework != catalogue.framework_modules.end()) {
      const bool is_declared = std::ranges::any_of(
          declared, [&](const std::string& name) { return matches_any(framework->second, name); });
      if (has_framework && (is_declared || each.unconditional_place.empty())) continue;
      const std::string& place = has_framework ? each.unconditional_place : each.place;
      gaps.push_back({{each.module, place,
                       "the sources import it, and no declaration that counts installs it"},
                      each.path});
    } else if (needs_reason && !each.module.starts_with('_') &&
               !files.own_modules.contains(each.module) &&
               !catalogue.plain_modules.contains(each.module) &&
               !catalogue.is_plain_package(normalise_name(each.module))) {
      gaps.push_back({{each.module, each.place,
                       "the sources import it, and nothing declares what it holds or needs"},
                      each.path});
      needs_reason = false;
    }
  }
}

// A README may be all that says what to install.
void add_command_gap(const Project& project, const ProjectFiles& files,
                     std::vector<ProjectGap>& gaps) {
  const auto is_own = [&](const std::string& name) {
    return files.own_modules.contains(replace_all(name, "-", "_"));
  };
  for (const LooseInstall& each : project.loose_installs) {
    if (!each.package.empty() || std::ranges::all_of(each.others, is_own)) continue;
    return gaps.push_back({{"an install command", each.place, kNeedsUnknown}, each.path});
  }
}

// A folder with a list of packages of its own is installed by itself, so a framework that is named
// above it says nothing about what those packages bring.
class SubProjects {
 public:
  explicit SubProjects(const Project& project) {
    for (const Declaration& each : project.declarations) {
      const bool lists_packages = each.kind <= DeclarationKind::kCompose ||
                                  each.kind == DeclarationKind::kUnread ||
                                  (each.path.ends_with("setup.py") && !each.is_installed);
      if (lists_packages && !each.is_main) folders_.insert(home_of(each.path));
    }
  }

  // The innermost.
  std::string of(const Declaration& declaration) const {
    std::string folder = folder_of(declaration.path);
    while (folder.size() > declaration.sub_project.size() && !folders_.contains(folder))
      folder = folder_of(folder);
    return folder;
  }

 private:
  std::set<std::string> folders_;
};

// The releases and variants that the declarations come to, in each way of writing them.
std::set<std::string> declared_choices(const Project& project, const Knowledge& knowledge) {
  std::set<std::string> choices;
  const auto add = [&](const std::string& version) {
    LibraryVersion release = release_of(version);
    if (release.parts.size() == 2) choices.insert(release.str() + ".0");
    for (; release.parts.size() > 1; release.parts.pop_back()) choices.insert(release.str());
  };
  for (const Declaration& each : project.declarations) {
    if (!each.counts && !each.is_route) continue;
    for (const Resolved& resolved : resolve(each, project.options, knowledge)) {
      add(resolved.build ? resolved.build->version : resolved.version);
      if (!resolved.build || !resolved.build->cuda) continue;
      add(resolved.build->cuda->str());
      choices.insert("cu" + std::to_string(resolved.build->cuda->packed()));
    }
  }
  return choices;
}

}  // namespace

std::optional<ProjectGap> find_command_gap(const Project& project, const Knowledge& knowledge) {
  if (project.loose_installs.empty()) return std::nullopt;
  const std::set<std::string> declared = declared_choices(project, knowledge);
  const bool has_framework = std::ranges::any_of(
      project.declarations,
      [&](const Declaration& each) { return each.is_main && names_framework(each, knowledge); });
  for (const LooseInstall& each : project.loose_installs) {
    const auto is_declared = [&](const std::string& choice) { return declared.contains(choice); };
    if (has_framework && std::ranges::all_of(each.choices, is_declared)) continue;
    return ProjectGap{
        {"an install command", each.place,
         "it asks for a build of " + each.package +
             " that no declaration has, and kernfit does not follow this file",
         false, "if you install that way, put its pins in a requirements.txt and check that"},
        each.path};
  }
  return std::nullopt;
}

std::vector<Gap> gaps_in(const Declaration& declaration) {
  std::vector<Gap> gaps;
  for (const Gap& gap : declaration.gaps) {
    if (!gap.yields_to_framework) gaps.push_back(gap);
  }
  if (!declaration.selector_place.empty() && !declaration.optional_package.empty())
    gaps.push_back(
        {"a choice of extras or groups", declaration.selector_place,
         fmt::format("kernfit does not follow it, and it may install {} from {}",
                     declaration.optional_package.shown(), declaration.optional_package.place())});
  const Pin* twin = find_first(declaration.pins, [&](const Pin& pin) {
    return pin.name == "onnxruntime-gpu" && declaration.named.contains("onnxruntime");
  });
  if (twin != nullptr)
    gaps.push_back({"onnxruntime beside onnxruntime-gpu", twin->written_name.place(),
                    "they have the same files, so the one that is installed last decides", false,
                    "remove onnxruntime"});
  return gaps;
}

std::vector<ProjectGap> find_project_gaps(const Project& project, const ProjectFiles& files,
                                          const Knowledge& knowledge) {
  constexpr std::size_t kMostGaps = 20;
  const SubProjects sub_projects(project);
  std::set<std::string> with_framework;
  bool has_framework = false;
  // The scripts of a project that compiles its own kernels are mostly its tools.
  const bool compiles = std::ranges::any_of(project.declarations, [](const Declaration& each) {
    return each.counts && !each.lists.empty();
  });
  // Then a file for developers or for another platform does not speak for the project.
  const bool has_plain_list =
      std::ranges::any_of(project.declarations, [](const Declaration& each) {
        return each.is_route && !each.other_packages.empty() && !is_for_developers(each.path);
      });
  for (const Declaration& each : project.declarations) {
    const bool is_for_users =
        project.is_one_file || !has_plain_list ||
        (!is_for_developers(each.path) && !is_set_aside(each.path, project.options.platform));
    if (!is_for_users || !names_framework(each, knowledge)) continue;
    has_framework = has_framework || each.is_main;
    const std::string folder = sub_projects.of(each);
    if (each.is_main) with_framework.insert(each.sub_project);
    if (folder != each.sub_project && (each.is_main || each.is_route))
      with_framework.insert(folder);
  }
  std::vector<ProjectGap> gaps;
  for (const Declaration& each : project.declarations) {
    const bool matters = each.counts || (each.is_route && !is_for_developers(each.path));
    if (!matters || gaps.size() >= kMostGaps) continue;
    // An image has only what its own Dockerfile installs.
    const bool stands_alone = each.kind == DeclarationKind::kDockerfile && is_at_top(each.path) &&
                              !each.other_packages.empty();
    if (!names_framework(each, knowledge) &&
        (stands_alone || !with_framework.contains(sub_projects.of(each))))
      add_gaps_without_framework(each, gaps);
  }
  add_import_gaps(project, files, has_framework, compiles, knowledge.catalogue(), gaps);
  if (!has_framework && !compiles && gaps.empty()) add_command_gap(project, files, gaps);
  if (auto gap = find_script_gap(project.sources, files.python_sources, knowledge.catalogue()))
    gaps.push_back(std::move(*gap));
  if (!files.cuda_source.empty() && !compiles && !has_framework)
    gaps.push_back(
        {{std::string(file_name(files.cuda_source)), files.cuda_source,
          "it is CUDA source, and no build file that kernfit reads names its architectures", false,
          "build it, and check the result"},
         std::string(file_name(files.cuda_source)),
         true});
  gaps.insert(gaps.end(), files.unsearched.begin(), files.unsearched.end());
  return gaps;
}

}  // namespace kernfit::subjects
