#include "subjects/project/gaps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/counting.h"
#include "subjects/project/images.h"
#include "subjects/project/installed.h"
#include "subjects/project/resolve.h"
#include "subjects/project/syntax/python_imports.h"
#include "subjects/project/syntax/readme.h"
#include "subjects/project/syntax/script_metadata.h"

namespace kernfit::subjects {
namespace {

// For every Python that gets its other packages. A base image with CUDA alone is no framework, and
// nor is conda's toolkit.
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
         (!declaration.image.empty() && image.cuda_image == nullptr) ||
         (is_resolved(declaration) ? declaration.has_gpu_wheels : served != 0 && serves_all);
}

Gap gap_for_other_packages(const Declaration& declaration) {
  constexpr std::size_t kLongest = 60;
  Texts names;
  for (const Traced& each : declaration.other_packages) {
    const std::optional<SourceSpan> span = each.span();
    const bool is_hidden = each.size() > kLongest || (span && span->file->is_private);
    names.push_back(is_hidden ? "a package" : each.shown());
  }
  if (const std::size_t more = declaration.other_package_count - names.size())
    names.push_back(counted(more, "more package"));
  return Gap::of_unknown_needs(join_in_prose(names), declaration.other_packages.front().place());
}

void add_gaps_without_framework(const Declaration& declaration, std::vector<ProjectGap>& gaps) {
  if (!declaration.other_packages.empty() && !is_resolved(declaration))
    gaps.push_back({gap_for_other_packages(declaration), declaration.path});
  if (!declaration.optional_package.empty() && gaps_in(declaration).empty())
    gaps.push_back({{declaration.optional_package.shown(), declaration.optional_package.place(),
                     "only an extra or a group installs it", false,
                     "name the extra with --extra, and check again"},
                    declaration.path});
  if (!declaration.selector_place.empty() && declaration.optional_package.empty())
    gaps.push_back(
        {Gap::of_unknown_needs("a choice of extras or groups", declaration.selector_place),
         declaration.path});
  for (const Gap& gap : declaration.gaps) {
    const bool is_told = !gaps.empty() && gaps.back().gap.place == gap.place;
    if (gap.yields_to_framework && !is_told) gaps.push_back({gap, declaration.path});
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

// What a project's sources and READMEs say. Each is read once.
struct TextScan {
  ImportList imports;
  std::vector<ProjectGap> scripts;  // the first few that have dependencies of their own
};

TextScan scan_texts(Project& project, ProjectFiles& files, bool compiles,
                    const Catalogue& catalogue) {
  constexpr std::size_t kMostScripts = 10;
  TextScan scan;
  for (const auto& [path, is_python, has_commands] : files.texts) {
    const std::optional<std::string> text = project.sources.peek(path, io::kLargestText);
    if (!text) {
      files.note_unsearched(Unsearched::kUnreadable, path);
      continue;
    }
    const std::string shown = project.sources.shown(path);
    if (has_commands) add_loose_installs(*text, path, shown, catalogue, project.loose_installs);
    // In a project that compiles kernels, what setup.py imports is for that build.
    if (!is_python || (compiles && file_name(path) == "setup.py")) continue;
    const std::optional<Gap> own = find_script_gap(*text, shown, catalogue);
    if (!own) scan.imports.add(*text, path, shown);
    if (own && scan.scripts.size() < kMostScripts) scan.scripts.push_back({*own, path});
  }
  return scan;
}

// In a project that names a framework, only the unconditional import of another one matters. In one
// that names none, so does any module that the project lacks and the tables do not know.
void add_import_gaps(const Project& project, const ProjectFiles& files, const ImportList& imports,
                     bool has_framework, bool compiles, const Catalogue& catalogue,
                     std::vector<ProjectGap>& gaps) {
  const Texts declared = declared_names(project);
  bool needs_reason = !has_framework && !compiles && gaps.empty();
  const auto is_installed = [&](const std::string& module) {
    return std::ranges::any_of(project.declarations, [&](const Declaration& each) {
      return is_resolved(each) && each.installed->sets.front().modules.contains(module);
    });
  };
  for (const PythonImport& each : imports.all()) {
    if (is_installed(each.module)) continue;
    const auto framework = catalogue.framework_modules.find(each.module);
    if (framework != catalogue.framework_modules.end()) {
      const bool is_declared = std::ranges::any_of(
          declared, [&](const std::string& name) { return matches_any(framework->second, name); });
      if (has_framework && (is_declared || each.unconditional_place.empty())) continue;
      const Location& place = has_framework ? each.unconditional_place : each.place;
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

// Whether it stands on a page from which the README's way to install was chosen.
bool is_beside_route(const LooseInstall& install, const Project& project) {
  const Declaration* main = project.main();
  return main != nullptr && main->is_from_readme &&
         (is_root_readme(install.path) || std::ranges::count(main->included, install.path) > 0);
}

// A README may be all that says what to install.
void add_command_gap(const Project& project, const ProjectFiles& files,
                     std::vector<ProjectGap>& gaps) {
  std::set<std::string> own;
  for (const std::string& module : files.own_modules) own.insert(normalise_name(module));
  for (const Declaration& each : project.declarations)
    own.insert(each.own_packages.begin(), each.own_packages.end());
  const auto is_own = [&](const std::string& name) { return own.contains(name); };
  for (const LooseInstall& each : project.loose_installs) {
    if (!each.package.empty() || std::ranges::all_of(each.others, is_own) ||
        is_beside_route(each, project))
      continue;
    return gaps.push_back({Gap::of_unknown_needs("an install command", each.place), each.path});
  }
}

bool is_workspace_member(const Declaration& declaration) {
  return declaration.workspace && declaration.workspace != folder_of(declaration.path);
}

// An image or a fresh environment has only what its own file installs, whatever lies beside that.
bool stands_alone(const Declaration& declaration) {
  return (declaration.kind == DeclarationKind::kDockerfile ||
          (declaration.kind == DeclarationKind::kScript && declaration.makes_environment)) &&
         !declaration.other_packages.empty();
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
      if (lists_packages && !each.is_main && !is_workspace_member(each))
        folders_.insert(home_of(each.path));
    }
  }

  // The innermost that holds it. A uv workspace is installed as one.
  std::string of(const Declaration& declaration) const {
    std::string folder = declaration.workspace.value_or(folder_of(declaration.path));
    while (folder.size() > declaration.sub_project.size() && !folders_.contains(folder))
      folder = folder_of(folder);
    return folder;
  }

 private:
  std::set<std::string> folders_;
};

// Adds a gap for each declaration that may get a framework which nothing names. Says whether a main
// declaration names one.
bool add_declaration_gaps(const Project& project, const Knowledge& knowledge,
                          std::vector<ProjectGap>& gaps) {
  constexpr std::size_t kMostGaps = 20;
  const SubProjects sub_projects(project);
  std::set<std::string> with_framework;  // sub-projects and workspaces, by their folders
  bool has_framework = false;
  // Beside a list for users, a file for developers or another platform does not speak for them.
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
  for (const Declaration& each : project.declarations) {
    const bool matters = each.counts || (each.is_route && !is_for_developers(each.path) &&
                                         !has_readme_route(project));
    if (matters && gaps.size() < kMostGaps && !names_framework(each, knowledge) &&
        (stands_alone(each) || !with_framework.contains(sub_projects.of(each))))
      add_gaps_without_framework(each, gaps);
  }
  return has_framework;
}

Gap gap_for(Unsearched why, const std::string& shown) {
  Gap gap{std::string(file_name(shown)), shown, "", false, "check it by its own path"};
  switch (why) {
    case Unsearched::kUnreadable:
      gap.reason = "it cannot be opened, or lies past the limits of the search";
      break;
    case Unsearched::kMissingSubmodule:
      gap.reason = "it is a submodule that is not checked out";
      gap.remedy = "run git submodule update --init --recursive, and check again";
      break;
    case Unsearched::kOuterLink:
      gap.reason = "it is a link to code outside the project";
      break;
    case Unsearched::kBrokenLink:
      gap.reason = "it is a link that leads nowhere, and may stand for code";
      gap.remedy = "restore what it leads to or remove it, and check again";
      break;
  }
  return gap;
}

Texts resolved_gpu_versions(const Declaration& declaration) {
  Texts versions;
  if (!is_resolved(declaration)) return versions;
  for (const ResolvedRelease& release : declaration.installed->sets.front().resolution.packages) {
    if (release.is_for_gpu) versions.push_back(release.version);
  }
  return versions;
}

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
    std::ranges::for_each(resolved_gpu_versions(each), add);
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
    if (is_beside_route(each, project) && project.main()->concerns_gpu()) continue;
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
    gaps.push_back({"a choice of extras or groups", declaration.selector_place,
                    fmt::format("kernfit does not follow it, and it may install {} from {}",
                                declaration.optional_package.shown(),
                                declaration.optional_package.place().str())});
  const Pin* twin = find_first(declaration.pins, [&](const Pin& pin) {
    return pin.name == "onnxruntime-gpu" && declaration.named.contains("onnxruntime");
  });
  if (twin != nullptr && !is_resolved(declaration))
    gaps.push_back({"onnxruntime beside onnxruntime-gpu", twin->written_name.place(),
                    "they have the same files, so the one that is installed last decides", false,
                    "remove onnxruntime"});
  return gaps;
}

void add_project_gaps(Project& project, ProjectFiles files, const Knowledge& knowledge) {
  std::vector<ProjectGap>& gaps = project.gaps;
  const bool has_framework = add_declaration_gaps(project, knowledge, gaps);
  // The scripts of a project that compiles its own kernels are mostly its tools.
  const bool compiles = std::ranges::any_of(project.declarations, [](const Declaration& each) {
    return each.counts && !each.lists.empty();
  });
  const TextScan scan = scan_texts(project, files, compiles, knowledge.catalogue());
  add_import_gaps(project, files, scan.imports, has_framework, compiles, knowledge.catalogue(),
                  gaps);
  if (!has_framework && !compiles && gaps.empty()) add_command_gap(project, files, gaps);
  std::erase_if(project.loose_installs,
                [](const LooseInstall& each) { return each.package.empty(); });
  for (ProjectGap& each : gaps) {
    if (!each.gap.reason.empty()) continue;
    each.gap.reason = has_framework ? "it is installed apart from the project's GPU framework"
                                    : "the project names no GPU framework itself";
    each.gap.reason += ", and kernfit does not know what this holds or needs";
  }
  gaps.insert(gaps.end(), scan.scripts.begin(), scan.scripts.end());
  if (!files.cuda_source.empty() && !compiles && !has_framework) {
    const std::string name(file_name(files.cuda_source));
    gaps.push_back(
        {{name, project.sources.shown(files.cuda_source),
          "it is CUDA source, and no build file that kernfit reads names its architectures", false,
          "build it, and check the result"},
         name,
         true});
  }
  for (const auto& [why, path] : files.unsearched) {
    const std::string shown = project.sources.shown(path);
    gaps.push_back({gap_for(why, shown), shown});
  }
}

}  // namespace kernfit::subjects
