#include "subjects/project/syntax/manifests.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/lock_files.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/setup_py.h"
#include "subjects/project/syntax/toml_file.h"
#include "subjects/project/syntax/unread_files.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {
namespace {

using Node = toml::node_view<const toml::node>;

// None for anything but a table.
const toml::table& entries(Node node) {
  static const toml::table kNone;
  return node.is_table() ? *node.as_table() : kNone;
}

class Pyproject {
 public:
  Pyproject(Reading& reading, const SourceFile& file, const Texts& extras)
      : reading_(reading),
        inclusion_(reading, file, file.shown),
        file_(file),
        toml_(file, reading.budget) {
    reading.budget.charge(extras.size());
    for (const std::string& extra : extras) chosen_.insert(normalise_name(extra));
  }

  std::vector<Pin> read(bool heeds_uv) {
    read_python();
    for (const Node table : {toml_["project"], toml_["tool"]["poetry"]})
      reading_.declaration.own_packages.insert(normalise_name(toml_.text(table["name"]).str()));
    add_list(toml_["project"]["dependencies"]);
    add_extras();
    note_groups();
    for (const Node name :
         items_of(toml_["tool"]["setuptools"]["dynamic"]["dependencies"]["file"])) {
      PipInstall install(reading_, {});
      install.add_line(Traced("-r ") += toml_.text(name), folder_of(file_.path), IndexSlot::kNone);
      install.finish();
    }
    for (const auto& [name, value] : entries(toml_["tool"]["poetry"]["dependencies"]))
      add_poetry(toml_.text(name), Node(value));
    for (Pin& pin : pins_) {
      if (heeds_uv) add_uv_source(pin);
      if (heeds_uv) doubt_uv_settings(pin);
    }
    if (toml_["tool"]["pixi"] || toml_["tool"]["flit"]["metadata"])
      note_unread_file(reading_, file_);
    return std::move(pins_);
  }

  bool lists_dependencies() const {
    return toml_["project"]["dependencies"] || toml_["tool"]["poetry"];
  }
  // Empty unless the build back end works them out.
  Location place_of_dynamic_list() const {
    if (toml_["tool"]["setuptools"]["dynamic"]["dependencies"]) return {};
    for (const Node key : items_of(toml_["project"]["dynamic"])) {
      if (toml_.text(key) == "dependencies") return toml_.text(key).place();
    }
    return {};
  }
  Traced first_dependency() const { return toml_.text(toml_["project"]["dependencies"][0]); }

 private:
  void read_python() {
    read_python_version(reading_, folder_of(file_.path));
    std::string range = toml_.text(toml_["project"]["requires-python"]).str();
    if (range.empty())
      range = from_poetry(toml_.text(toml_["tool"]["poetry"]["dependencies"]["python"]).str());
    if (!range.empty()) reading_.allow_pythons(range);
  }

  void add_list(Node list) {
    const std::string own = normalise_name(toml_.text(toml_["project"]["name"]).str());
    for (const Node item : items_of(list)) {
      const Traced text = toml_.text(item);
      // "all = ['name[gpu]']" selects other extras.
      if (normalise_name(text.before("[").trimmed().str()) == own) {
        reading_.declaration.selector_place = text.place();
      } else if (std::optional<Pin> pin = parse_requirement(text, reading_)) {
        pins_.push_back(std::move(*pin));
        check_pin_count(pins_.size());
      }
    }
  }

  void add_extras() {
    for (const auto& [name, list] : entries(toml_["project"]["optional-dependencies"])) {
      if (chosen_.contains(normalise_name(name.str()))) {
        add_list(Node(list));
        continue;
      }
      for (const Node item : items_of(Node(list))) add_bystander(toml_.text(item));
    }
  }

  void add_bystander(const Traced& text) {
    const bool is_torch =
        note_optional_requirement(reading_, text) && text.str().starts_with("torch");
    if (const std::optional<Pin> pin =
            is_torch ? parse_requirement(text, reading_, RequirementRole::kNotInstalled)
                     : std::nullopt)
      reading_.declaration.bystanders.push_back(*pin);
    reading_.declaration.check_counts();
  }

  // Dependency groups are not followed, but one that is installed by default may bring a GPU
  // package.
  void note_grouped(const Traced& text, bool is_default) {
    const Traced written = text.sub(name_in_requirement(text.str()));
    const bool is_for_gpu = note_optional_requirement(reading_, text);
    if (written.empty() || !is_default) return;
    if (!is_for_gpu) return note_other_package(reading_, written);
    if (!reading_.sources.has_file(resolve_path(folder_of(file_.path), "uv.lock")) &&
        !reading_.sources.has_file(resolve_path(folder_of(file_.path), "poetry.lock")))
      reading_.declaration.add_gap({written.shown(), written.place(), kInDefaultGroup});
  }

  void note_groups() {
    const Node uv = toml_["tool"]["uv"];
    for (const auto& [name, list] : entries(toml_["dependency-groups"])) {
      for (const Node item : items_of(Node(list)))
        note_grouped(toml_.text(item), name == "dev" || uv["default-groups"]);
    }
    for (const auto& [name, list] : entries(toml_["tool"]["pdm"]["dev-dependencies"])) {
      for (const Node item : items_of(Node(list))) note_grouped(toml_.text(item), true);
    }
    for (const auto& [name, hatch] : entries(toml_["tool"]["hatch"]["envs"])) {
      for (const Node item : items_of(Node(hatch)["dependencies"]))
        note_grouped(toml_.text(item), name == "default");
    }
    for (const Node item : items_of(uv["dev-dependencies"])) note_grouped(toml_.text(item), true);
    for (const auto& [name, value] : entries(toml_["tool"]["poetry"]["dev-dependencies"]))
      note_grouped(toml_.text(name), true);
    for (const auto& [title, group] : entries(toml_["tool"]["poetry"]["group"])) {
      for (const auto& [name, value] : entries(Node(group)["dependencies"]))
        note_grouped(toml_.text(name), !Node(group)["optional"].value_or(false));
    }
  }

  // Replaces each `extra == "name"` in a marker with a test that is always true or always false.
  std::string settle_extras(const std::string& marker) const {
    static const RE2 kTest(R"(((?s:.*?))extra\s*([=!])=\s*['"]([^'"]*)['"])");
    std::string settled;
    re2::StringPiece rest(marker);
    for (std::string lead, sign, name; RE2::Consume(&rest, kTest, &lead, &sign, &name);) {
      const bool holds = chosen_.contains(normalise_name(name)) == (sign == "=");
      settled += lead + (holds ? "sys_platform != 'none'" : "sys_platform == 'none'");
    }
    return settled.append(rest.data(), rest.size());
  }

  // The Pythons for which a source or a constraint applies.
  Pythons pythons_of(Node source, std::string_view marker_key) const {
    const std::string marker = settle_extras(toml_.text(source[marker_key]).str());
    const std::string extra = toml_.text(source["extra"]).str();
    const std::string platform = toml_.text(source["platform"]).str();
    const bool is_for_other =
        platform == "darwin" || (!platform.empty() && platform.starts_with("win") !=
                                                          reading_.options.platform.is_windows());
    if (is_for_other || (!extra.empty() && !chosen_.contains(normalise_name(extra)))) return 0;
    Pythons pythons = marker.empty() ? kAnyPython : reading_.pythons_of(marker).value_or(0);
    if (source["python"])
      pythons &= reading_.pythons_in(from_poetry(toml_.text(source["python"]).str()));
    return (pythons & only_python(reading_.options.stated_python(reading_.declaration))) != 0
               ? pythons
               : 0;
  }

  void use_index(Node indexes, Node name, Pin& pin) const {
    for (const Node index : items_of(indexes)) {
      if (!name || toml_.text(index["name"]).str() != toml_.text(name).str() || !index["url"])
        continue;
      pin.indexes = {toml_.text(index["url"])};
      pin.has_default_index = !is_makers_index(pin.indexes.front().str());
    }
  }

  bool is_selected(const std::string& name) const {
    for (const auto& [extra, list] : entries(toml_["tool"]["poetry"]["extras"])) {
      if (!chosen_.contains(normalise_name(toml_.text(extra).str()))) continue;
      for (const Node each : items_of(Node(list))) {
        if (normalise_name(toml_.text(each).str()) == name) return true;
      }
    }
    return false;
  }

  void add_poetry(const Traced& name, Node value) {
    Pin pin;
    pin.name = normalise_name(name.str());
    pin.written_name = name;
    pin.is_poetry = true;
    if (!reading_.knowledge.catalogue().is_gpu_package(pin.name))
      return note_other_package(
          reading_, name, toml_.text(value["extras"][0]),
          from_poetry(toml_.text(value.is_string() ? value : value["version"]).str()));
    reading_.declaration.named.insert(pin.name);
    // Since Poetry 2 this table may only add a source to what [project] lists.
    Pin* listed = find_first(pins_, [&](const Pin& each) { return each.name == pin.name; });
    Pythons open = kAnyPython;
    for (const Node choice : items_of(value)) {
      const Pythons pythons = open & pythons_of(choice, "markers");
      const bool is_left_out = choice["optional"].value_or(false) && !is_selected(pin.name);
      if (is_left_out) reading_.declaration.add_optional_package(pin.name, name);
      if (pythons == 0 || is_left_out) continue;
      if (listed != nullptr) return use_poetry_source(choice, *listed);
      pins_.push_back(poetry_pin(pin, choice));
      pins_.back().pythons = pythons;
      check_pin_count(pins_.size());
      open &= ~pythons;
    }
  }

  Pin poetry_pin(Pin pin, Node choice) const {
    pin.specifier = toml_.text(choice.is_string() ? choice : choice["version"]);
    pin.admitted = from_poetry(pin.specifier.str());
    pin.extras = toml_.text(choice["extras"][0]);
    use_poetry_source(choice, pin);
    const std::optional<Pin> wheel =
        choice["url"] ? parse_requirement(toml_.text(choice["url"]), reading_) : std::nullopt;
    return wheel.value_or(pin);
  }

  void use_poetry_source(Node choice, Pin& pin) const {
    const Node sources = toml_["tool"]["poetry"]["source"];
    use_index(sources, choice["source"], pin);
    if (choice["git"] || choice["path"]) pin.index_doubt = "it is built from source";
    for (const Node source : items_of(sources)) {
      const std::string priority = toml_.text(source["priority"]).str();
      if (!choice["source"] && is_makers_index(toml_.text(source["url"]).str()) &&
          priority != "explicit" && priority != "supplemental")
        pin.index_doubt = "kernfit does not follow the order of Poetry's sources";
    }
  }

  Node uv_sources_of(const Pin& pin) const {
    for (const auto& [name, value] : entries(toml_["tool"]["uv"]["sources"])) {
      if (normalise_name(toml_.text(name).str()) == pin.name) return Node(value);
    }
    return {};
  }

  void add_uv_source(Pin& pin) const {
    const Node uv = toml_["tool"]["uv"];
    if (!uv["sources"] && !uv["index"]) pin.index_slot = IndexSlot::kUvTable;
    for (const Node source : items_of(uv_sources_of(pin))) {
      const Pythons pythons = pythons_of(source, "marker") & pin.pythons;
      if (pythons == 0) continue;
      if (source["git"] || source["path"]) pin.index_doubt = "it is built from source";
      if (source["group"]) pin.index_doubt = "its source depends on the groups that are installed";
      if ((pin.pythons & reading_.declaration.pythons & ~pythons) != 0)
        pin.index_doubt = "its source depends on the Python: pass --python-version";
      use_index(uv["index"], source["index"], pin);
      if (auto wheel =
              source["url"] ? parse_requirement(toml_.text(source["url"]), reading_) : std::nullopt)
        pin = *wheel;
      return;
    }
    for (const Node index : items_of(uv["index"])) {
      const Traced address = toml_.text(index["url"]);
      if (pin.indexes.empty() && !index["explicit"].value_or(false) &&
          is_makers_index(address.str())) {
        pin.indexes = {address};
        pin.has_default_index = false;
      }
    }
  }

  void doubt_uv_settings(Pin& pin) const {
    const Node uv = toml_["tool"]["uv"];
    const auto not_followed = [](std::string_view key) {
      return "kernfit does not follow uv's " + std::string(key);
    };
    const auto names_it = [&](Node item) {
      return normalise_name(toml_.text(item).str()).starts_with(pin.name);
    };
    const auto is_makers = [&](Node item) { return is_makers_index(toml_.text(item).str()); };
    for (const Node table : {uv, uv["pip"]}) {
      for (const std::string_view key : {"resolution", "exclude-newer", "index-strategy"}) {
        if (table[key]) pin.version_doubt = not_followed(key);
      }
      for (const std::string_view key : {"index-url", "extra-index-url", "find-links"}) {
        if (std::ranges::any_of(items_of(table[key]), is_makers))
          pin.index_doubt = not_followed(key);
      }
      if (table["torch-backend"]) pin.index_doubt = not_followed("torch-backend");
    }
    if (std::ranges::any_of(items_of(uv["constraint-dependencies"]), names_it))
      pin.version_doubt = not_followed("constraint-dependencies");
    if (std::ranges::any_of(items_of(uv["override-dependencies"]), names_it))
      pin.pin_doubt = not_followed("override-dependencies");
  }

  Reading& reading_;
  Inclusion inclusion_;
  const SourceFile& file_;
  TomlFile toml_;
  std::set<std::string> chosen_;  // the extras, normalised
  std::vector<Pin> pins_;
};

// Whether the pyproject.toml in `root` makes a uv workspace with this folder in it.
bool is_in_workspace(const Reading& reading, const std::string& root, const std::string& folder) {
  const SourceFile* file = reading.open(resolve_path(root, "pyproject.toml"));
  if (file == nullptr || !contains(file->text, "workspace")) return false;
  const TomlFile toml(*file, reading.budget);
  const Node workspace = toml["tool"]["uv"]["workspace"];
  const auto matches = [&](Node glob) {
    const std::string pattern = resolve_path(root, toml.text(glob).str());
    return (contains(pattern, "**") ||
            std::ranges::count(pattern, '/') == std::ranges::count(folder, '/')) &&
           matches_text(pattern, folder);
  };
  return workspace &&
         (root == folder || (std::ranges::any_of(items_of(workspace["members"]), matches) &&
                             std::ranges::none_of(items_of(workspace["exclude"]), matches)));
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

std::vector<Pin> read_dependencies(Reading& reading, const std::string& folder, const Texts& extras,
                                   Installer installer) {
  const SourceFile* file = reading.open(resolve_path(folder, "pyproject.toml"));
  // An extra may ask for the project itself.
  if (file != nullptr && std::ranges::count(reading.open_files, file->path) > 0) return {};
  if (file != nullptr) {
    Pyproject pyproject(reading, *file, extras);
    std::vector<Pin> pins = pyproject.read(installer == Installer::kUv);
    if (pyproject.lists_dependencies()) return pins;
    const Location place = pyproject.place_of_dynamic_list();
    if (!place.empty() && !reading.sources.has_file(resolve_path(folder, "setup.py")))
      reading.declaration.add_gap(
          {"dependencies", place, "the build computes this list, and is never run", true});
  }
  if (const SourceFile* settings = reading.open(resolve_path(folder, "setup.cfg")))
    note_unread_file(reading, *settings);
  const SourceFile* setup = reading.open(resolve_path(folder, "setup.py"));
  if (setup == nullptr) return {};
  if (!extras.empty()) reading.declaration.selector_place = setup->shown;
  reading.declaration.installed_setups.insert(setup->path);
  return read_setup_requirements(reading, *setup);
}

void read_synced_project(Reading& reading, const std::string& folder,
                         const std::vector<Traced>& extras, Installer installer) {
  Texts names = reading.options.extras;
  for (const Traced& extra : extras) names.push_back(extra.str());
  std::vector<Pin> pins = read_dependencies(reading, folder, names, installer);
  const bool is_uv = installer == Installer::kUv;
  if (const SourceFile* lock =
          reading.open(resolve_path(folder, is_uv ? "uv.lock" : "poetry.lock"))) {
    const std::size_t declared = pins.size();
    const SourceFile* manifest = reading.open(resolve_path(folder, "pyproject.toml"));
    // A fix that has changed the manifest says to lock again.
    const bool is_outdated =
        manifest != nullptr && reading.sources.edited().contains(manifest->path);
    apply_lock_file(reading, *lock, names, is_outdated, pins);
    const Traced sibling = pins.size() > declared && manifest != nullptr
                               ? Pyproject(reading, *manifest, names).first_dependency()
                               : Traced();
    for (std::size_t i = 0; i < pins.size(); ++i) {
      pins[i].lock_command = is_uv ? "uv lock" : "poetry lock";
      if (i < declared) continue;
      reading.budget.charge_text(sibling);
      pins[i].sibling = sibling;
    }
  }
  const int step = reading.end_install();
  for (Pin& pin : pins) {
    const auto chooses_index = [&](const Traced& extra) {
      reading.budget.charge_bytes(extra.size());
      return !pin.indexes.empty() && pin.indexes.front().str().ends_with("/" + extra.str());
    };
    if (const Traced* selector = find_first(extras, chooses_index)) pin.selector = *selector;
    pin.step = step;
    pin.installer = installer;
    reading.add_pin(std::move(pin));
  }
}

void join_workspace(Reading& reading, const std::string& folder) {
  Declaration& member = reading.declaration;
  std::string root = folder;
  for (; !is_in_workspace(reading, root, folder); root = folder_of(root)) {
    if (root.empty()) return;
  }
  member.workspace = root;
  if (root == folder || member.pins.empty()) return;
  Declaration whole;
  Reading of_root{reading.sources, reading.options, reading.knowledge, reading.budget, whole, {}};
  read_synced_project(of_root, root, {}, Installer::kUv);
  for (Pin& pin : whole.pins) {
    pin.is_constraint = true;
    pin.step = member.pins.front().step;
  }
  // They come first, since the first pin of a package chooses its index.
  member.pins.insert(member.pins.begin(), whole.pins.begin(), whole.pins.end());
  member.check_counts();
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
