#include "subjects/project/syntax/manifests.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/lock_files.h"
#include "subjects/project/syntax/other_manifests.h"
#include "subjects/project/syntax/pyproject.h"
#include "subjects/project/syntax/setup_py.h"
#include "subjects/project/syntax/tool_settings.h"

namespace kernfit::subjects {
namespace {

struct ToolFiles {
  ProjectTool tool;
  std::string_view manifest;
  const char* sign;  // a pattern in a pyproject.toml that is meant for it
  std::string_view lock;
  std::string_view lock_command;
};

constexpr std::array<ToolFiles, 6> kToolFiles = {{
    {ProjectTool::kPixi, "pixi.toml", R"(\[tool\.pixi)", "pixi.lock", "pixi lock"},
    {ProjectTool::kPoetry, "pyproject.toml", R"(tool\.poetry(\]|\.(dep|group|source)))",
     "poetry.lock", "poetry lock"},
    {ProjectTool::kUv, "pyproject.toml", R"(tool\.uv)", "uv.lock", "uv lock"},
    {ProjectTool::kPdm, "pyproject.toml", R"(tool\.pdm\.(dev|source|resolution))", "pdm.lock",
     "pdm lock"},
    {ProjectTool::kPip, "pyproject.toml", "", "", ""},
    {ProjectTool::kPipenv, "Pipfile", "", "Pipfile.lock", "pipenv lock"},
}};

const ToolFiles& files_of(ProjectTool tool) {
  return *std::ranges::find(kToolFiles, tool, &ToolFiles::tool);
}

ProjectTool tool_for(const SourceFile& file) {
  const std::string name = to_lower(file_name(file.path));
  for (const ToolFiles& each : kToolFiles) {
    if (name == "pyproject.toml" ? RE2::PartialMatch(file.text, RE2(each.sign, RE2::Latin1))
                                 : name == to_lower(each.manifest) || name == to_lower(each.lock))
      return each.tool;
  }
  return ProjectTool::kPip;
}

// One run of a project's own tool.
class ProjectSync {
 public:
  ProjectSync(Reading& reading, std::string folder, Selection selection)
      : reading_(reading), folder_(std::move(folder)), selection_(std::move(selection)) {}

  // A manifest that no command names may be meant for `uv pip` too.
  void read_manifest(bool is_uv_pip) {
    const ProjectTool tool = selection_.tool;
    const SourceFile* own = open(files_of(tool).manifest);
    if (tool == ProjectTool::kPixi) return read_pixi(own);
    reading_.install().merges_indexes = tool == ProjectTool::kPip;
    read_python_version(reading_, folder_);
    if (tool == ProjectTool::kPipenv && own != nullptr)
      pins_ = read_pipfile(reading_, *own, selection_);
    if (tool == ProjectTool::kPipenv || own == nullptr) return;
    Pyproject pyproject(reading_, *own, selection_);
    pins_ = pyproject.read();
    selection_ = pyproject.selection();
    sibling_ = pyproject.toml().text(pyproject.toml()["project"]["dependencies"][0]);
    if (tool == ProjectTool::kUv) read_uv_settings(reading_, folder_, is_uv_pip, pins_);
    if (tool == ProjectTool::kPoetry) read_poetry_sources(reading_, pyproject.toml(), pins_);
    if (tool == ProjectTool::kPdm) read_pdm_sources(reading_, pyproject.toml(), pins_);
  }

  void read_lock() {
    const ToolFiles& files = files_of(selection_.tool);
    const SourceFile* lock = files.lock.empty() ? nullptr : open(files.lock);
    if (lock == nullptr || selection_.tool == ProjectTool::kPixi) return;
    if (selection_.ignores_lock) return reading_.declaration.included.push_back(lock->path);
    const bool is_edited = std::ranges::any_of(reading_.sources.edited(), [&](const auto& each) {
      return file_name(each.first) == files.manifest;
    });
    apply_lock_file(reading_, *lock, selection_, is_edited, pins_);
    for (Pin& pin : pins_) {
      pin.lock_command = files.lock_command;
      if (pin.written_name.place().path != lock->shown) continue;
      reading_.budget.charge_text(sibling_);
      pin.sibling = sibling_;
    }
    if (!selection_.upgraded.empty()) doubt_lock();
  }

  void leave_out_packages() {
    const std::set<std::string>& names = selection_.packages_left_out;
    if (names.empty()) return;
    const auto is_left_out = [&](const auto& each) { return names.contains(each.name); };
    const std::string doubt = "kernfit does not follow all that --no-install-package changes";
    InstallerRun& run = reading_.install();
    std::erase_if(run.requirements, is_left_out);
    std::erase_if(pins_, is_left_out);
    // Another package would bring it back, and a companion would stand for its torch.
    if (!run.is_locked) run.obstacle = doubt;
    for (Pin& pin : pins_) {
      if (names.contains("torch") && pin.name.starts_with("torch")) pin.pin_doubt = doubt;
    }
  }

  void finish() {
    const Installer installer =
        selection_.tool == ProjectTool::kUv ? Installer::kUv : Installer::kPip;
    for (Pin& pin : pins_) {
      const auto chooses_index = [&](const Traced& extra) {
        reading_.budget.charge_bytes(extra.size());
        return !pin.indexes.empty() && pin.indexes.front().str().ends_with("/" + extra.str());
      };
      if (const Traced* selector = find_first(selection_.written_extras, chooses_index))
        pin.selector = *selector;
    }
    finish_install(reading_, std::move(pins_), installer);
  }

 private:
  const SourceFile* open(std::string_view name) const {
    return reading_.open(resolve_path(folder_, name));
  }

  void doubt_lock() {
    const std::string doubt = reading_.install().obstacle =
        "kernfit does not follow --upgrade-package";
    const auto is_for_gpu = [&](const std::string& name) {
      return reading_.knowledge.catalogue().is_gpu_package(name);
    };
    if (std::ranges::none_of(selection_.upgraded, is_for_gpu)) return;
    for (Pin& pin : pins_) pin.pin_doubt = doubt;
  }

  void read_pixi(const SourceFile* own) {
    const SourceFile* manifest = own != nullptr ? own : open("pyproject.toml");
    if (manifest == nullptr) return;
    std::vector<Pin>& of_conda = reading_.declaration.pins;
    const std::size_t first = of_conda.size();
    pins_ = read_pixi_manifest(reading_, *manifest, selection_);
    for (Pin& pin : own == nullptr ? read_dependencies(reading_, folder_, {}) : std::vector<Pin>())
      pins_.push_back(std::move(pin));
    tell_pins(reading_.install(), pins_);
    if (!reading_.sources.has_file(resolve_path(folder_, "pixi.lock"))) return;
    const std::string doubt = reading_.install().obstacle = "kernfit does not read pixi.lock";
    for (Pin& pin : pins_) pin.version_doubt = doubt;
    for (Pin& pin : std::span(of_conda).subspan(first)) pin.version_doubt = doubt;
  }

  Reading& reading_;
  std::string folder_;
  Selection selection_;
  std::vector<Pin> pins_;
  Traced sibling_;
};

// The member is resolved with the settings of the root, and within the root's versions.
void join_run(const InstallerRun& root, InstallerRun& member, Budget& budget) {
  budget.charge_bytes(root.requirements.size() * member.requirements.size());
  InstallerRun joined = root;
  joined.step = member.step;
  joined.is_locked = joined.skips_needs = false;
  joined.requirements = member.requirements;
  if (joined.obstacle.empty()) joined.obstacle = member.obstacle;
  for (Wanted each : root.requirements) {
    for (Wanted& own : joined.requirements) {
      if (own.name == each.name && own.index.empty()) own.index = each.index;
    }
    each.extras.clear();
    joined.constraints.push_back(std::move(each));
  }
  member = std::move(joined);
}

// A uv workspace is locked as one. If the pyproject.toml that was read from the folder is a member
// of one, the pins of the workspace's root constrain its own.
void join_workspace(Reading& reading, const std::string& folder) {
  Declaration& member = reading.declaration;
  std::string root = folder;
  for (; !is_in_workspace(reading, root, folder); root = folder_of(root)) {
    if (root.empty()) return;
  }
  member.workspace = root;
  if (root == folder || (member.pins.empty() && member.other_packages.empty())) return;
  if (member.pins.empty()) {
    // The lock is not read again for each of many members that name no GPU package.
    member.installs.back().obstacle = "it is resolved with its workspace";
    return;
  }
  Declaration whole;
  Reading of_root{reading.sources, reading.options, reading.knowledge, reading.budget, whole, {}};
  read_synced_project(of_root, root, select_by_options(reading, ProjectTool::kUv, {}));
  join_run(whole.installs.back(), member.installs.back(), reading.budget);
  for (Pin& pin : whole.pins) {
    pin.is_constraint = true;
    pin.step = member.pins.front().step;
  }
  // They come first, since the first pin of a package chooses its index.
  member.pins.insert(member.pins.begin(), whole.pins.begin(), whole.pins.end());
  member.check_counts();
}

}  // namespace

void read_python_version(Reading& reading, const std::string& folder) {
  static const RE2 kVersion(R"((?m)^\s*(?:c?python[-@]?)?(\d\.\d+[.\d]*))");
  const SourceFile* file = reading.open(resolve_path(folder, ".python-version"));
  std::string version;
  if (file != nullptr && reading.declaration.python.parts.empty() &&
      RE2::PartialMatch(file->text, kVersion, &version))
    reading.declaration.python = release_of(version);
}

std::vector<Pin> read_setup_files(Reading& reading, const std::string& folder,
                                  const Selection& selection) {
  std::vector<Pin> pins;
  if (const SourceFile* settings = reading.open(resolve_path(folder, "setup.cfg")))
    pins = read_setup_cfg(reading, *settings, selection);
  if (const SourceFile* setup = reading.open(resolve_path(folder, "setup.py"))) {
    reading.declaration.installed_setups.insert(setup->path);
    for (Pin& pin : read_setup_requirements(reading, *setup, selection))
      pins.push_back(std::move(pin));
  }
  return pins;
}

std::vector<Pin> read_dependencies(Reading& reading, const std::string& folder,
                                   const Selection& selection) {
  const SourceFile* file = reading.open(resolve_path(folder, "pyproject.toml"));
  if (file == nullptr) return read_setup_files(reading, folder, selection);
  // A list that it reads may ask for the project itself.
  if (std::ranges::count(reading.open_files, file->path) > 0) return {};
  return Pyproject(reading, *file, selection).read();
}

std::vector<Pin> read_pylock(const Reading& reading, const SourceFile& file, Selection selection) {
  // It says nothing about what else the command installs.
  const std::vector<Wanted> others = std::exchange(reading.install().requirements, {});
  selection.is_frozen = selection.has_default_groups = true;
  std::vector<Pin> pins;
  apply_lock_file(reading, file, selection, false, pins);
  for (const Wanted& each : others) reading.want(each);
  if (!others.empty()) reading.install().is_locked = reading.install().skips_needs = false;
  return pins;
}

void finish_install(Reading& reading, std::vector<Pin> pins, Installer installer) {
  reading.install().installer = installer;
  const int step = reading.end_install();
  for (Pin& pin : pins) {
    pin.step = step;
    pin.installer = installer;
    reading.add_pin(std::move(pin));
  }
}

void read_synced_project(Reading& reading, const std::string& folder, const Selection& selection) {
  ProjectSync sync(reading, folder, selection);
  sync.read_manifest(false);
  sync.read_lock();
  sync.leave_out_packages();
  sync.finish();
}

bool is_python_manifest(const std::string& path) {
  static const RE2 kNames(R"(pyproject\.toml|setup\.cfg|pipfile|pixi\.toml|)"
                          R"((uv|poetry|pdm|pipfile)\.lock|pylock(\.[\w-]+)?\.toml)");
  return RE2::FullMatch(to_lower(file_name(path)), kNames);
}

void read_python_manifest(Reading& reading, const SourceFile& file) {
  const std::string folder = folder_of(file.path);
  const std::string name = to_lower(file_name(file.path));
  const Selection selection = select_by_options(reading, tool_for(file), {});
  if (name.ends_with(".lock")) return read_synced_project(reading, folder, selection);
  if (name == "setup.cfg" || name.starts_with("pylock")) {
    read_python_version(reading, folder);
    if (name == "pylock.toml")
      reading.declaration.included.push_back(resolve_path(folder, "pyproject.toml"));
    return finish_install(reading, name == "setup.cfg" ? read_setup_cfg(reading, file, selection)
                                                       : read_pylock(reading, file, selection));
  }
  ProjectSync sync(reading, folder, selection);
  sync.read_manifest(true);
  sync.finish();
  if (name == "pyproject.toml") join_workspace(reading, folder);
}

void read_julia_file(Reading& reading, const SourceFile& file) {
  const TomlFile toml(file, reading.budget);
  Declaration& declaration = reading.declaration;
  declaration.has_julia_manifest = !file.path.ends_with("Project.toml");
  if (declaration.has_julia_manifest) {
    declaration.julia_cuda =
        toml.text((toml["deps"] ? toml["deps"]["CUDA"] : toml["CUDA"])[0]["version"]);
    declaration.included.push_back(resolve_path(folder_of(file.path), "Project.toml"));
  } else if (toml["deps"]["CUDA"]) {
    declaration.julia_cuda =
        toml["compat"]["CUDA"] ? toml.text(toml["compat"]["CUDA"]) : Traced(">=0");
  }
  reading.budget.charge_text(declaration.julia_cuda.str(),
                             reading.knowledge.catalogue().julia_releases.size());
}

}  // namespace kernfit::subjects
