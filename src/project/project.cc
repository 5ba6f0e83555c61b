#include "project/project.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "model/text.h"
#include "project/build_files.h"
#include "project/commands.h"
#include "project/dockerfile.h"
#include "project/images.h"
#include "project/julia_project.h"
#include "project/manifests.h"
#include "project/pip.h"
#include "project/resolve.h"
#include "project/setup_py.h"
#include "project/yaml_files.h"

namespace kernfit {
namespace {

namespace fs = std::filesystem;
using Kind = DeclarationKind;
// By the Dockerfile that each builds.
using Services = std::map<std::string, ComposeService>;

constexpr std::size_t kMostDeclarations = 20'000;
constexpr std::uint64_t kStepsPerDeclaration = 1'000'000'000;
constexpr std::uint64_t kStepsPerProject = 8 * kStepsPerDeclaration;

std::optional<Kind> kind_of(const std::string& path) {
  static const RE2 kDockerfile(R"((.*[._-])?(docker|container)file([._-][\w.-]*)?)");
  static const RE2 kNotDockerfile(
      R"(.*\.(md|py|ya?ml|json|dockerignore|in|j2|jinja|tmpl|template|sh|txt|cc|h|go|rs|[jt]s|html|rst|png|jpe?g|gif|svg))");
  static const RE2 kLock(R"((uv|poetry)\.lock|(julia)?manifest(-v[\d.]+)?\.toml)");
  static const RE2 kCompose(R"((docker-)?compose[\w.-]*\.ya?ml)");
  static const RE2 kConda(R"(([\w.-]*[._-])?(env|environment|conda)([._-][\w.-]*)?\.ya?ml)");
  static const RE2 kRequirements(
      R"(.*\brequire(ment)?s(/|[^/]*)[^/]*\.txt|.*_requirements[^/]*\.txt)");
  const std::string name = to_lower(file_name(path));
  if (RE2::FullMatch(name, kDockerfile) && !RE2::FullMatch(name, kNotDockerfile))
    return Kind::kDockerfile;
  if (RE2::FullMatch(name, kLock)) return Kind::kLock;
  if (RE2::FullMatch(name, kCompose)) return Kind::kCompose;
  if (RE2::FullMatch(name, kConda)) return Kind::kConda;
  if (name.ends_with(".txt") && RE2::FullMatch(to_lower(path), kRequirements))
    return Kind::kRequirements;
  if (name == "pyproject.toml" || name == "project.toml" || name == "juliaproject.toml")
    return Kind::kManifest;
  if (name == "setup.py" || name == "makefile" || name == "gnumakefile" || name == "cmakelists.txt")
    return Kind::kBuildFile;
  const bool is_launcher = name == "launch.py" || name == "launch_utils.py" || name == "install.py";
  return name.ends_with(".sh") || is_launcher ? std::optional(Kind::kScript) : std::nullopt;
}

// A file that the user names may be called anything.
std::optional<Kind> kind_by_content(const SourceFile& file) {
  static const RE2 kDockerfile(R"((?im)^FROM\s+\S+(\s+AS\s+\S+)?\s*$)");
  static const RE2 kConda(R"((?m)^dependencies:)");
  static const RE2 kRequirements(R"((?m)^([\w.-]+(\[.*\])?\s*[=<>~]=\s*\d|-r\s))");
  if (RE2::PartialMatch(file.text, kDockerfile)) return Kind::kDockerfile;
  if (RE2::PartialMatch(file.text, kConda)) return Kind::kConda;
  const bool is_list = file.path.ends_with(".txt") || file.path.ends_with(".in");
  return is_list && RE2::PartialMatch(file.text, kRequirements) ? std::optional(Kind::kRequirements)
                                                                : std::nullopt;
}

bool is_environment(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "pyvenv.cfg", ignored) || fs::exists(folder / "conda-meta", ignored);
}

void find_declarations(const std::string& folder, int depth, Project& project) {
  constexpr int kDeepest = 5;
  static const RE2 kSkipped(
      R"(node_modules|__pycache__|site-packages|CMakeFiles|build|dist|\.\w.*)");
  std::error_code error;
  std::vector<fs::directory_entry> entries(
      fs::directory_iterator(project.sources.shown(folder.empty() ? "." : folder), error), {});
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    const std::string path = resolve_path(folder, name);
    if (!entry.is_directory(error)) {
      const std::optional<Kind> kind = kind_of(path);
      if (kind && project.declarations.size() <= kMostDeclarations)
        project.declarations.push_back(Declaration::of(path, *kind));
    } else if (is_environment(entry.path())) {
      project.environments.push_back(entry.path());
    } else if (depth < kDeepest && project.declarations.size() <= kMostDeclarations &&
               !entry.is_symlink(error) && (!RE2::FullMatch(name, kSkipped) || name == ".docker")) {
      find_declarations(path, depth + 1, project);
    }
  }
}

// None if it cannot be read, which is reported where it is read as a declaration.
std::vector<ComposeService> services_in(const std::string& path, Sources& sources) {
  try {
    const WorkBudget budget(kStepsPerDeclaration);
    const SourceFile* file = sources.open(path);
    return file != nullptr ? read_compose_file(sources, *file) : std::vector<ComposeService>();
  } catch (const ReadError&) {
    return {};
  }
}

// For each Dockerfile, the first that is not for the CPU or for AMD.
Services find_services(Project& project) {
  Services services;
  if (std::ranges::count(project.declarations, Kind::kDockerfile, &Declaration::kind) == 0)
    return services;
  for (const std::string& path : project.compose_files) {
    if (contains(path, "cpu") || contains(path, "rocm")) continue;
    for (ComposeService& service : services_in(path, project.sources)) {
      const std::string dockerfile = service.dockerfile;
      if (service.target != "cpu") services.try_emplace(dockerfile, std::move(service));
    }
  }
  return services;
}

void add_pins(Reading& reading, std::vector<Pin> pins) {
  for (Pin& pin : pins) reading.declaration.pins.push_back(std::move(pin));
}

void read_build_file(Reading& reading, const SourceFile& file) {
  const std::string text = to_lower(file.text);
  const bool may_name_gpus = contains(text, "arch") || contains(text, "include");
  if (file.path.ends_with("setup.py")) {
    add_pins(reading, read_setup_requirements(reading, file));
    read_setup_flags(reading, file);
  } else if (file.path.ends_with(".txt")) {
    if (may_name_gpus && contains(text, "cuda")) read_cmake_file(reading, file);
  } else if (may_name_gpus) {
    read_makefile(reading, file);
  }
}

void read_compose_image(Reading& reading, const SourceFile& file) {
  for (const ComposeService& service : read_compose_file(reading.sources, file)) {
    const bool is_first = reading.declaration.image.empty() && service.dockerfile.empty();
    if (is_first && identify_image(service.image, reading.knowledge).concerns_gpu)
      reading.declaration.image = service.image;
  }
}

void read_file(Reading& reading, const SourceFile& file, const Services& services) {
  const std::string folder = folder_of(file.path);
  const Kind kind = reading.declaration.kind;
  if (kind == Kind::kDockerfile)
    return read_dockerfile(
        reading, file, services.contains(file.path) ? services.at(file.path) : ComposeService());
  if (kind == Kind::kConda) return read_conda_file(reading, file, file.shown);
  if (kind == Kind::kBuildFile) return read_build_file(reading, file);
  if (kind == Kind::kRequirements) {
    PipInstall install(reading, {});
    install.add_file(file, file.shown);
    install.finish();
  } else if (kind == Kind::kCompose) {
    read_compose_image(reading, file);
  } else if (kind == Kind::kScript && file.path.ends_with(".py")) {
    read_launcher(reading, file);
  } else if (kind == Kind::kScript) {
    if (contains(to_lower(file.text), "arch") || contains(file.text, "install"))
      read_script_file(reading, file);
  } else if (file.path.ends_with(".lock")) {
    read_synced_project(reading, folder, {},
                        file.path.ends_with("uv.lock") ? Installer::kUv : Installer::kPip);
  } else if (file.path.ends_with("pyproject.toml")) {
    add_pins(reading,
             read_dependencies(reading, folder, reading.options.extras,
                               contains(file.text, "tool.uv") ? Installer::kUv : Installer::kPip));
  } else {
    read_julia_file(reading, file);
  }
}

// Keeps its path and whether it counts.
void forget_content(Declaration& declaration) {
  Declaration empty = Declaration::of(declaration.path, declaration.kind);
  empty.counts = declaration.counts;
  empty.is_main = declaration.is_main;
  declaration = std::move(empty);
}

// Gives the number of packages, images and lists to judge.
std::size_t read_within_limits(Reading& reading, const Services& services,
                               const std::string& shown) {
  const WorkBudget budget(kStepsPerDeclaration);
  Declaration& declaration = reading.declaration;
  try {
    const SourceFile* file = reading.sources.open(declaration.path);
    if (file == nullptr) throw SyntaxError(shown, "it is not a regular file");
    read_file(reading, *file, services);
  } catch (const SyntaxError& error) {
    declaration.add_problem({error.place(), error.what()});
  }
  declaration.check_counts();
  // Each pin keeps a copy of these for as long as the project lives.
  for (const Pin& pin : declaration.pins) {
    spend((pin.sibling.size() + pin.selector.size()) * kStepsPerMatchedByte);
    for (const Traced& index : pin.indexes)
      spend(4 * kStepsPerItem + index.size() * kStepsPerMatchedByte);
  }
  // Only here can pins that take too long to resolve be refused.
  return resolve(declaration, reading.options, reading.knowledge).size() +
         declaration.lists.size() + (declaration.image.empty() ? 0 : 1);
}

std::size_t read_declaration(Declaration& declaration, Project& project, const Services& services,
                             const Knowledge& knowledge) {
  Reading reading{project.sources, project.options, knowledge, declaration, {}};
  const std::string shown = project.sources.shown(declaration.path);
  try {
    return read_within_limits(reading, services, shown);
  } catch (const OverLimit& error) {
    // A later line might have undone what was read.
    forget_content(declaration);
    declaration.is_over_limit = true;
    declaration.add_problem({shown, error.what()});
    return 0;
  }
}

// In the root, or in a folder that only groups such files.
bool is_at_top(const std::string& path) {
  static const RE2 kTop(
      R"((?i)((\.?docker(files?)?|containers?|requirements|deploy(ment)?)/([^/]+/)?)?[^/]+)");
  return RE2::FullMatch(path, kTop);
}

// The least is the main declaration.
auto rank_of(const Declaration& declaration, const Knowledge& knowledge) {
  static const RE2 kOtherUse(
      "(?i)dev(elop)?([^e]|$)|test|docs?[._-]|lint|cpu|rocm|amd|mac|apple|intel|xpu|tpu|jetson|arm|"
      "nightly|legacy");
  static const RE2 kForGpu("(?i)gpu|cuda|nvidia");
  const std::string& path = declaration.path;
  const bool is_for_gpu = declaration.kind != Kind::kDockerfile ||
                          identify_image(declaration.image, knowledge).concerns_gpu;
  const Kind kind = path.ends_with("setup.py") ? Kind::kManifest : declaration.kind;
  return std::tuple(RE2::PartialMatch(path, kOtherUse), kind, !is_for_gpu,
                    !RE2::PartialMatch(path, kForGpu), path.size());
}

bool lies_in_any(const std::string& path, const std::set<std::string>& folders) {
  for (std::string folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
    if (folders.contains(folder)) return true;
  }
  return false;
}

void choose_what_counts(Project& project, bool has_top_manifest, const Knowledge& knowledge) {
  Declaration* main = nullptr;
  std::set<std::string> sub_projects;
  for (Declaration& each : project.declarations) {
    const bool installs = each.kind < Kind::kScript || !each.pins.empty();
    if (!is_at_top(each.path) && each.kind < Kind::kCompose)
      sub_projects.insert(folder_of(each.path));
    if (!installs || is_aside(each.path) || (has_top_manifest && !is_at_top(each.path))) continue;
    if (main == nullptr || rank_of(each, knowledge) < rank_of(*main, knowledge)) main = &each;
  }
  const bool sets_cmake =
      main != nullptr && std::ranges::count(main->lists, ListSyntax::kCmake, &ArchList::syntax) > 0;
  // Beside a build file, a script in some folder is for a special machine or another project.
  const bool has_build_file =
      std::ranges::any_of(project.declarations, [](const Declaration& each) {
        return !each.lists.empty() && each.kind != Kind::kScript && !is_aside(each.path);
      });
  for (Declaration& each : project.declarations) {
    const bool is_of_other = has_top_manifest && lies_in_any(each.path, sub_projects);
    const bool builds = each.kind == Kind::kBuildFile
                            ? !each.lists.empty() || each.pins.empty()
                            : each.kind == Kind::kScript && each.pins.empty() &&
                                  !each.lists.empty() &&
                                  (!has_build_file || !contains(each.path, "/"));
    each.counts = &each == main || (builds && !is_aside(each.path) && !is_of_other &&
                                    !(sets_cmake && each.path.ends_with(".txt")));
    each.is_main = &each == main;
  }
}

void read_every_declaration(Project& project, const Knowledge& knowledge) {
  constexpr std::size_t kMostJudged = 5000;
  constexpr std::size_t kMostProblems = 20'000;
  require_at_most(project.declarations.size(), kMostDeclarations, "files that declare something");
  std::size_t judged = 0;
  std::size_t problems = 0;
  try {
    const WorkBudget budget(kStepsPerProject);
    const Services services = find_services(project);
    for (Declaration& each : project.declarations) {
      judged += read_declaration(each, project, services, knowledge);
      problems += each.kind == Kind::kScript && !each.concerns_gpu() ? 0 : each.problems.size();
    }
  } catch (const OverLimit&) {
    throw OverLimit("it takes more work than the limit for one project, eight billion steps");
  }
  require_at_most(judged, kMostJudged, "GPU packages, images and lists");
  require_at_most(problems, kMostProblems, "lines that cannot be read");
}

// What the main declaration includes is no declaration of its own.
void read_all(Project& project, const Knowledge& knowledge) {
  std::vector<Declaration>& all = project.declarations;
  const bool has_top_manifest = std::ranges::any_of(all, [](const Declaration& each) {
    return is_at_top(each.path) && each.kind != Kind::kScript &&
           !to_lower(each.path).ends_with("makefile");
  });
  try {
    read_every_declaration(project, knowledge);
  } catch (const OverLimit& error) {
    throw ReadError(project.sources.root() + ": " + error.what() +
                    "; name a folder or a file in it");
  }
  std::erase_if(all, [](const Declaration& each) {
    return !each.concerns_gpu() && !each.is_over_limit &&
           (each.problems.empty() || each.kind == Kind::kScript);
  });
  choose_what_counts(project, has_top_manifest, knowledge);
  std::set<std::string> included;
  for (const Declaration& each : all) {
    for (const std::string& path : each.included) {
      if (path != each.path && (each.counts || each.kind == Kind::kLock)) included.insert(path);
    }
  }
  std::erase_if(
      all, [&](const Declaration& each) { return included.contains(each.path) && !each.is_main; });
}

// The repository's root, so that a diff applies there; or else the folder of the file.
std::string root_of(const std::string& file) {
  std::error_code error;
  fs::path folder = fs::path(file).parent_path();
  const std::string own =
      contains(to_lower(folder.filename().string()), "docker") ? folder.parent_path() : folder;
  for (; !folder.empty() && folder != folder.root_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", error)) return folder;
  }
  return folder.empty() && !file.starts_with("..") && fs::exists(".git", error) ? "" : own;
}

std::optional<Project> read_one_file(const std::string& subject, const ProjectOptions& options,
                                     const Knowledge& knowledge) {
  constexpr std::uintmax_t kLargestGuessed = 1 << 20;
  const std::string tidy = fs::path(subject).lexically_normal();
  Project project{Sources(root_of(tidy)), options, {}, {}, {}, true};
  const std::string& root = project.sources.root();
  const std::string path = root.empty() ? tidy : fs::path(tidy).lexically_relative(root).string();
  std::optional<Kind> kind = kind_of(path);
  std::error_code error;
  try {
    if (!kind && fs::file_size(subject, error) < kLargestGuessed)
      kind = kind_by_content(*project.sources.open(path));
  } catch (const SyntaxError&) {
    return std::nullopt;  // it is no text, so perhaps a binary
  }
  if (!kind) return std::nullopt;
  Declaration& declaration = project.declarations.emplace_back(Declaration::of(path, *kind));
  // A Compose file stands for the first Dockerfile that it builds.
  if (kind == Kind::kCompose) {
    project.compose_files = {path};
    for (const ComposeService& service : services_in(path, project.sources)) {
      if (declaration.kind == Kind::kCompose && project.sources.has_file(service.dockerfile))
        declaration = Declaration::of(service.dockerfile, Kind::kDockerfile);
    }
  }
  declaration.counts = declaration.is_main = true;
  read_again(project, knowledge);
  return project;
}

}  // namespace

const Declaration* Project::main() const {
  return find_first(declarations, [](const Declaration& each) { return each.is_main; });
}

bool is_aside(std::string_view path) {
  static const RE2 kAside(
      R"((?i)(^|/)(examples?|docs?|tests?|testing|benchmarks?|demos?|samples?|tutorials?|notebooks?|ci|contrib|third_?-?party|3rd_?party|external|extern|vendor)/)");
  return RE2::PartialMatch(re2::StringPiece(path.data(), path.size()), kAside);
}

std::optional<Project> read_project(const std::string& subject, const ProjectOptions& options,
                                    const Knowledge& knowledge) {
  std::error_code error;
  if (fs::is_regular_file(subject, error)) return read_one_file(subject, options, knowledge);
  if (!fs::is_directory(subject, error)) return std::nullopt;
  Project project{Sources(subject), options, {}, {}, {}, false};
  // An install prefix or a folder of libraries may hold such files too, but not at its top.
  if (is_environment(subject)) return std::nullopt;
  find_declarations("", 0, project);
  const auto marks_project = [](const Declaration& each) {
    return is_at_top(each.path) && each.kind != Kind::kScript;
  };
  if (std::ranges::none_of(project.declarations, marks_project) &&
      !fs::exists(fs::path(subject) / ".git", error) &&
      !fs::exists(fs::path(subject) / "README.md", error)) {
    return std::nullopt;
  }
  for (const Declaration& each : project.declarations) {
    if (each.kind == Kind::kCompose && !is_aside(each.path) && project.sources.has_file(each.path))
      project.compose_files.push_back(each.path);
  }
  std::ranges::stable_sort(project.compose_files, {}, &std::string::size);
  read_all(project, knowledge);
  return project;
}

void read_again(Project& project, const Knowledge& knowledge) {
  const Services services = find_services(project);
  for (Declaration& declaration : project.declarations) {
    if (!declaration.counts) continue;
    forget_content(declaration);
    read_declaration(declaration, project, services, knowledge);
  }
}

}  // namespace kernfit
