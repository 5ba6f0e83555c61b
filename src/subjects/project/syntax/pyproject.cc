#include "subjects/project/syntax/pyproject.h"

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/manifests.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/unread_files.h"

namespace kernfit::subjects {
namespace {

bool is_listed_folder(const TomlFile& toml, TomlNode globs, const std::string& root,
                      const std::string& folder) {
  return std::ranges::any_of(items_of(globs), [&](TomlNode glob) {
    const std::string pattern = resolve_path(root, toml.text(glob).str());
    return (contains(pattern, "**") ||
            std::ranges::count(pattern, '/') == std::ranges::count(folder, '/')) &&
           matches_text(pattern, folder);
  });
}

Texts folders_matching(const Reading& reading, const std::string& pattern) {
  Texts folders = {""};
  for (const std::string_view part : split(pattern, '/')) {
    Texts deeper;
    for (const std::string& folder : folders) {
      if (!reading.sources.real_path(folder)) continue;
      for (const io::Child& child : reading.sources.tree().list(reading.sources.locate(folder))) {
        reading.budget.charge_text(part);
        if (child.kind == io::FileKind::kFolder && matches_text(std::string(part), child.name))
          deeper.push_back(resolve_path(folder, child.name));
      }
    }
    folders = std::move(deeper);
  }
  return folders;
}

}  // namespace

Pyproject::Pyproject(Reading& reading, const SourceFile& file, Selection selection, Pyproject* root)
    : reading_(reading),
      inclusion_(reading, file, file.shown),
      folder_(folder_of(file.path)),
      toml_(file, reading.budget),
      selection_(std::move(selection)),
      root_(root != nullptr ? *root : *this) {
  const TomlNode name = toml_["project"]["name"];
  name_ = normalise_name(toml_.text(name ? name : toml_["tool"]["poetry"]["name"]).str());
  reading.declaration.own_packages.insert(name_);
  reading.budget.charge(selection_.extras.size() + selection_.groups.size());
  if (toml_["tool"]["flit"]["metadata"]) note_unread_file(reading, file);
}

std::vector<Pin> Pyproject::read() {
  read_python();
  select_default_groups();
  if (selection_.members.empty() || selection_.members.contains(name_)) {
    if (selection_.has_main) add_main();
    for (const std::string& group : selection_.groups) add_group(group);
  }
  if (selection_.has_default_groups && selection_.tool == ProjectTool::kPip)
    add_list(toml_["tool"]["hatch"]["envs"]["default"]["dependencies"]);
  add_members();
  note_unselected();
  const TomlNode uv = toml_["tool"]["uv"];
  for (Pin& pin : pins_) {
    if (selection_.tool == ProjectTool::kUv && !entry_named(uv["sources"], pin.name) &&
        pin.index_slot == IndexSlot::kNone)
      pin.index_slot = IndexSlot::kUvTable;
  }
  return std::move(pins_);
}

void Pyproject::read_python() {
  read_python_version(reading_, folder_);
  std::string range = toml_.text(toml_["project"]["requires-python"]).str();
  if (range.empty())
    range = from_poetry(toml_.text(toml_["tool"]["poetry"]["dependencies"]["python"]).str());
  if (!range.empty()) reading_.allow_pythons(range);
}

void Pyproject::select_default_groups() {
  const TomlNode tool = toml_["tool"];
  const TomlNode listed = tool["uv"]["default-groups"];
  const std::set<std::string> defaults =
      listed ? toml_.names(listed) : std::set<std::string>{"dev"};
  const bool has_all = listed == "all" || selection_.tool == ProjectTool::kPoetry ||
                       selection_.tool == ProjectTool::kPdm;
  std::set<std::string> groups = toml_.names(toml_["dependency-groups"]);
  groups.merge(toml_.names(tool["poetry"]["group"]));
  groups.merge(toml_.names(tool["pdm"]["dev-dependencies"]));
  groups.insert("dev");
  for (const std::string& name : groups) {
    const bool is_default = (has_all || defaults.contains(name)) &&
                            !entry_named(tool["poetry"]["group"], name)["optional"].value_or(false);
    if (selection_.has_group(name, is_default)) selection_.groups.insert(name);
  }
  for (const std::string& name : selection_.groups_left_out) selection_.groups.erase(name);
}

void Pyproject::add_main() {
  const TomlNode project = toml_["project"];
  const TomlNode dynamic = toml_["tool"]["setuptools"]["dynamic"];
  add_list(project["dependencies"]);
  add_files(dynamic["dependencies"]["file"]);
  add_files(toml_["tool"]["hatch"]["metadata"]["hooks"]["requirements_txt"]["files"]);
  // Since Poetry 2, its table may only add sources to what [project] lists.
  if (!project["dependencies"]) add_poetry_table(toml_["tool"]["poetry"]["dependencies"]);
  std::set<std::string> extras = toml_.names(project["optional-dependencies"]);
  extras.merge(toml_.names(dynamic["optional-dependencies"]));
  std::erase_if(extras, [&](const std::string& name) { return !selection_.has_extra(name); });
  add_extras(extras);
  if (!project["dependencies"] && !toml_["tool"]["poetry"] && !dynamic["dependencies"])
    add_setup_files();
}

void Pyproject::add_setup_files() {
  for (Pin& pin : read_setup_files(reading_, folder_, selection_)) pins_.push_back(std::move(pin));
  if (reading_.sources.has_file(resolve_path(folder_, "setup.py")) ||
      toml_["tool"]["hatch"]["metadata"]["hooks"]["requirements_txt"]["files"])
    return;
  for (const TomlNode key : items_of(toml_["project"]["dynamic"])) {
    if (key == "dependencies")
      reading_.declaration.add_gap({"dependencies", toml_.text(key).place(),
                                    "the build computes this list, and is never run", true});
  }
}

void Pyproject::add_extras(const std::set<std::string>& names) {
  const Nesting nesting(reading_.budget);
  for (const std::string& name : names) {
    if (!followed_.insert("extra " + name).second) continue;
    selection_.extras.insert(name);
    add_list(entry_named(toml_["project"]["optional-dependencies"], name));
    add_files(
        entry_named(toml_["tool"]["setuptools"]["dynamic"]["optional-dependencies"], name)["file"]);
  }
}

void Pyproject::add_group(const std::string& name) {
  if (!followed_.insert("group " + name).second) return;
  const Nesting nesting(reading_.budget);
  const TomlNode tool = toml_["tool"];
  add_list(entry_named(toml_["dependency-groups"], name));
  add_list(entry_named(tool["pdm"]["dev-dependencies"], name));
  const TomlNode of_poetry = entry_named(tool["poetry"]["group"], name);
  add_poetry_table(of_poetry["dependencies"]);
  for (const std::string& other : toml_.names(of_poetry["include-groups"])) add_group(other);
  if (name != "dev") return;
  add_list(tool["uv"]["dev-dependencies"]);
  add_poetry_table(tool["poetry"]["dev-dependencies"]);
}

void Pyproject::add_list(TomlNode list) {
  for (const TomlNode item : items_of(list)) {
    if (item["include-group"]) {
      add_group(normalise_name(toml_.text(item["include-group"]).str()));
    } else if (const Traced text = toml_.text(item); text[0] == '-') {
      // PDM lists editable packages as "-e PATH".
      reading_.declaration.add_gap(Gap::of_unknown_needs("a package from a folder", text.place()));
    } else {
      add_requirement(text.trimmed());
    }
  }
}

void Pyproject::add_files(TomlNode names) {
  for (const TomlNode name : items_of(names)) {
    for (Pin& pin : read_listed_requirements(reading_, folder_, toml_.text(name)))
      pins_.push_back(std::move(pin));
    check_pin_count(pins_.size());
  }
}

void Pyproject::add_requirement(const Traced& text) {
  const std::string name = normalise_name(name_in_requirement(text.str()));
  const bool applies = pythons_where(reading_, text.after(";").str(), selection_) != 0;
  Selection part{selection_.tool};
  part.add_extras(text.before(";").after("[").before("]"));
  // "all = ['name[gpu]']" selects other extras.
  if (name == name_) return add_extras(applies ? part.extras : std::set<std::string>());
  const auto sources_in = [&](const TomlFile& toml) {
    if (selection_.tool == ProjectTool::kPoetry) return toml["tool"]["poetry"]["dependencies"];
    return selection_.tool == ProjectTool::kUv ? toml["tool"]["uv"]["sources"] : TomlNode();
  };
  // The members of a workspace inherit its sources.
  Pyproject& owner = entry_named(sources_in(toml_), name) ? *this : root_;
  std::vector<Origin> origins;
  for (const TomlNode source : items_of(owner.entry_named(sources_in(owner.toml_), name))) {
    origins.push_back(owner.origin_of(source));
    if (origins.back().pythons == 0) continue;
    const std::optional<std::string> folder = owner.folder_in(source, name);
    if (folder && (!applies || add_folder(*folder, part))) return;
  }
  origins.emplace_back();
  add_requirement_from(reading_, text, origins, pins_);
}

void Pyproject::add_poetry_table(TomlNode table) {
  for (const auto& [name, choices] : entries_of(table)) {
    if (name != "python") add_poetry_entry(toml_.text(name), TomlNode(choices));
  }
}

void Pyproject::add_poetry_entry(const Traced& name, TomlNode choices) {
  const auto is_in_chosen_extra = [&] {
    for (const auto& [extra, list] : entries_of(toml_["tool"]["poetry"]["extras"])) {
      if (selection_.has_extra(normalise_name(toml_.text(extra).str())) &&
          toml_.names(TomlNode(list)).contains(normalise_name(name.str())))
        return true;
    }
    return false;
  };
  Pythons open = kAnyPython;
  for (const TomlNode choice : items_of(choices)) {
    if (choice["optional"].value_or(false) && !is_in_chosen_extra()) {
      note_optional_requirement(reading_, name);
      continue;
    }
    Origin origin = origin_of(choice);
    origin.pythons &= open;
    open &= ~origin.pythons;
    const std::optional<std::string> folder = folder_in(choice, "");
    if (origin.pythons == 0 ||
        (folder && add_folder(*folder, {selection_.tool, toml_.names(choice["extras"])})))
      continue;
    const std::size_t count = pins_.size();
    add_table_entry(reading_, toml_, name, choice, origin, pins_);
    if (pins_.size() > count && origin.url.empty()) pins_.back().is_poetry = true;
  }
}

// False if the folder has no manifest.
bool Pyproject::add_folder(const std::string& folder, Selection selection) {
  const SourceFile* file = reading_.open(resolve_path(folder, "pyproject.toml"));
  if (file == nullptr && !reading_.sources.has_file(resolve_path(folder, "setup.py"))) return false;
  const std::string key =
      folder + "/" + join({selection.extras.begin(), selection.extras.end()}, ",");
  if (!root_.followed_.insert(key).second ||
      (file != nullptr && std::ranges::count(reading_.open_files, file->path) > 0))
    return true;
  for (Pin& pin : file != nullptr ? Pyproject(reading_, *file, std::move(selection), &root_).read()
                                  : read_setup_files(reading_, folder, selection))
    pins_.push_back(std::move(pin));
  check_pin_count(pins_.size());
  return true;
}

void Pyproject::add_members() {
  if (!selection_.has_all_members && selection_.members.empty()) return;
  Selection each = selection_;
  each.has_all_members = false;
  each.members.clear();
  for (const auto& [name, folder] : members()) {
    if (selection_.has_all_members || selection_.members.contains(name)) add_folder(folder, each);
  }
}

// What is left out is not judged, but may explain why the project names no framework, or may stand
// in the way of a fix.
void Pyproject::note_unselected() {
  const auto note = [&](const std::string& kind, TomlNode lists, std::string_view key = {}) {
    for (const auto& [name, value] : entries_of(lists)) {
      if (followed_.contains(kind + normalise_name(name.str()))) continue;
      if (kind == "extra " && &root_ == this)
        reading_.declaration.other_extras.insert(normalise_name(name.str()));
      const TomlNode list = key.empty() ? TomlNode(value) : TomlNode(value)[key];
      for (const auto& [package, entry] : entries_of(list))
        note_optional_requirement(reading_, toml_.text(package));
      for (const TomlNode item : items_of(list))
        note_unselected_requirement(reading_, toml_.text(item));
    }
  };
  note("extra ", toml_["project"]["optional-dependencies"]);
  note("group ", toml_["dependency-groups"]);
  note("group ", toml_["tool"]["pdm"]["dev-dependencies"]);
  note("group ", toml_["tool"]["poetry"]["group"], "dependencies");
  note("", toml_["tool"]["hatch"]["envs"], "dependencies");
}

TomlNode Pyproject::entry_named(TomlNode table, const std::string& name) const {
  for (const auto& [key, value] : entries_of(table)) {
    reading_.budget.charge_bytes(key.length());
    if (normalise_name(key.str()) == name) return TomlNode(value);
  }
  return {};
}

// The Pythons for which a source of uv or a constraint of Poetry applies.
Pythons Pyproject::pythons_of(TomlNode source) const {
  const std::string extra = normalise_name(toml_.text(source["extra"]).str());
  const std::string group = normalise_name(toml_.text(source["group"]).str());
  const std::string platform = toml_.text(source["platform"]).str();
  const bool is_for_other =
      platform == "darwin" ||
      (!platform.empty() && platform.starts_with("win") != reading_.options.platform.is_windows());
  if (is_for_other || (!extra.empty() && !selection_.has_extra(extra)) ||
      (!group.empty() && !selection_.groups.contains(group) &&
       !followed_.contains("group " + group)))
    return 0;
  Pythons pythons = pythons_where(
      reading_, toml_.text(source[source["marker"] ? "marker" : "markers"]).str(), selection_);
  if (source["python"])
    pythons &= reading_.pythons_in(from_poetry(toml_.text(source["python"]).str()));
  const Pythons stated = only_python(reading_.options.stated_python(reading_.declaration));
  return (pythons & stated) != 0 ? pythons : 0;
}

Origin Pyproject::origin_of(TomlNode source) const {
  Traced index;
  // A wheel's metadata names no index, so pip never learns of Poetry's sources.
  if (selection_.tool == ProjectTool::kPoetry)
    index =
        index_named(toml_, toml_["tool"]["poetry"]["source"], toml_.text(source["source"]).str());
  for (const TomlFile* file : {&toml_, static_cast<const TomlFile*>(&root_.toml_)}) {
    if (index.empty())
      index = index_named(*file, (*file)["tool"]["uv"]["index"], toml_.text(source["index"]).str());
  }
  if (source["index"] && index.empty())
    reading_.install().obstacle =
        "the index named at " + toml_.text(source["index"]).place().str() + " is defined elsewhere";
  return origin_in(toml_, source, pythons_of(source), index);
}

std::optional<std::string> Pyproject::folder_in(TomlNode source, const std::string& name) {
  if (source["path"]) return resolve_path(folder_, toml_.text(source["path"]).str());
  if (!source["workspace"] || !root_.members().contains(name)) return std::nullopt;
  return root_.members().at(name);
}

const std::map<std::string, std::string>& Pyproject::members() {
  if (members_) return *members_;
  members_.emplace().emplace(name_, folder_);
  const TomlNode workspace = toml_["tool"]["uv"]["workspace"];
  for (const TomlNode glob : items_of(workspace["members"])) {
    for (const std::string& folder :
         folders_matching(reading_, resolve_path(folder_, toml_.text(glob).str()))) {
      const SourceFile* file = reading_.open(resolve_path(folder, "pyproject.toml"));
      if (file == nullptr || is_listed_folder(toml_, workspace["exclude"], folder_, folder))
        continue;
      const TomlFile member(*file, reading_.budget);
      members_->emplace(normalise_name(member.text(member["project"]["name"]).str()), folder);
    }
  }
  return *members_;
}

bool is_in_workspace(const Reading& reading, const std::string& root, const std::string& folder) {
  const SourceFile* file = reading.open(resolve_path(root, "pyproject.toml"));
  if (file == nullptr || !contains(file->text, "workspace")) return false;
  const TomlFile toml(*file, reading.budget);
  const TomlNode workspace = toml["tool"]["uv"]["workspace"];
  return workspace &&
         (root == folder || (is_listed_folder(toml, workspace["members"], root, folder) &&
                             !is_listed_folder(toml, workspace["exclude"], root, folder)));
}

}  // namespace kernfit::subjects
