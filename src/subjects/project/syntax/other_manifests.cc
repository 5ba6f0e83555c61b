#include "subjects/project/syntax/other_manifests.h"

#include "base/text.h"
#include "subjects/project/syntax/ini_file.h"
#include "subjects/project/syntax/origins.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/tool_settings.h"
#include "subjects/project/syntax/yaml_files.h"

namespace kernfit::subjects {
namespace {

// `path = "."` is the project itself, which is a declaration of its own.
bool is_own_folder(TomlNode entry) {
  return entry["path"] == "." || entry["path"] == "./";
}

// Besides `markers`, each variable of a marker may be a key: sys_platform = "== 'linux'".
Pythons pythons_of_pipfile_entry(const Reading& reading, const TomlFile& toml, TomlNode entry) {
  Pythons pythons = pythons_where(reading, toml.text(entry["markers"]).str(), {});
  for (const char* key : {"sys_platform", "platform_system", "platform_machine", "os_name",
                          "python_version", "python_full_version"}) {
    if (entry[key]) pythons &= pythons_where(reading, key + toml.text(entry[key]).str(), {});
  }
  return pythons;
}

// The features of the chosen environment, each followed by its tables for this platform.
std::vector<TomlNode> pixi_tables(const Reading& reading, const TomlFile& toml, TomlNode pixi,
                                  const Selection& selection) {
  TomlNode environment;
  for (const auto& [name, value] : entries_of(pixi["environments"])) {
    const std::string wanted = selection.groups.empty() ? "default" : *selection.groups.begin();
    if (normalise_name(name.str()) == wanted) environment = TomlNode(value);
  }
  std::vector<TomlNode> features;
  for (const TomlNode name :
       items_of(environment.is_table() ? environment["features"] : environment))
    features.push_back(pixi["feature"][toml.text(name).str()]);
  if (!environment["no-default-feature"].value_or(false)) features.push_back(pixi);
  const Platform& platform = reading.options.platform;
  const char* linux_name = platform.cpu == "arm64" ? "linux-aarch64" : "linux-64";
  std::vector<TomlNode> tables;
  for (const TomlNode feature : features) {
    tables.push_back(feature);
    for (const std::string& target :
         platform.is_windows() ? Texts{"win", "win-64"} : Texts{"unix", "linux", linux_name})
      tables.push_back(feature["target"][target]);
  }
  return tables;
}

Traced conda_spec_of(const TomlFile& toml, const toml::key& name, TomlNode entry) {
  Traced spec = toml.text(entry["channel"]);
  if (!spec.empty()) spec += Traced("::");
  spec += toml.text(name);
  const Traced version = toml.text(entry.is_string() ? entry : entry["version"]);
  (spec += Traced(" ")) += version.empty() ? Traced("*") : version;
  if (entry["build"]) (spec += Traced(" ")) += toml.text(entry["build"]);
  return spec;
}

void add_pixi_conda(Reading& reading, const TomlFile& toml, std::vector<TomlNode> tables,
                    TomlNode workspace) {
  std::vector<Traced> specs;
  std::vector<Traced> channels;
  for (const TomlNode table : tables) {
    for (const auto& [name, entry] : entries_of(table["dependencies"]))
      specs.push_back(conda_spec_of(toml, name, TomlNode(entry)));
  }
  tables.push_back(workspace);
  for (const TomlNode table : tables) {
    for (const TomlNode channel : items_of(table["channels"]))
      channels.push_back(toml.text(channel.is_table() ? channel["channel"] : channel));
  }
  add_conda_specs(reading, specs, channels);
}

void add_pixi_options(const TomlFile& toml, TomlNode options, InstallerRun& run) {
  if (run.index.empty()) run.index = toml.text(options["index-url"]);
  for (const TomlNode each : items_of(options["extra-index-urls"]))
    run.extra_indexes.push_back(toml.text(each));
  for (const TomlNode each : items_of(options["find-links"]))
    run.find_links.push_back(toml.text(each[each["url"] ? "url" : "path"]));
  if (options["index-strategy"] == "unsafe-best-match") run.merges_indexes = true;
  if (options["dependency-overrides"]) run.obstacle = "kernfit does not follow pixi's overrides";
}

// setuptools splits at ";" a list that stands wholly on the line of its key.
std::vector<Traced> items_of_cfg_list(const SourceFile& file, const std::vector<Traced>& lines) {
  const std::optional<SourceSpan> span = lines.size() == 1 ? lines.front().span() : std::nullopt;
  // What has quotes is meant as a marker.
  if (!span || lines.front().str().find_first_of("'\"") != std::string::npos) return lines;
  const std::size_t start = file.line_starts[file.line_of(span->begin)];
  if (trim(SourceSpan{&file, start, span->begin}.text()).empty()) return lines;
  std::vector<Traced> items;
  for (const Traced& item : lines.front().split(";")) {
    if (!item.trimmed().empty()) items.push_back(item.trimmed());
  }
  return items;
}

void add_cfg_list(Reading& reading, const SourceFile& file, const std::vector<Traced>& lines,
                  std::vector<Pin>& pins) {
  for (const Traced& line : items_of_cfg_list(file, lines)) {
    if (!line.str().starts_with("file:")) {
      add_requirement_from(reading, line, {Origin()}, pins);
      continue;
    }
    for (const Traced& name : line.after(":").split(", ")) {
      for (Pin& pin : read_listed_requirements(reading, folder_of(file.path), name))
        pins.push_back(std::move(pin));
      check_pin_count(pins.size());
    }
  }
}

}  // namespace

std::vector<Pin> read_pipfile(Reading& reading, const SourceFile& file,
                              const Selection& selection) {
  const Inclusion inclusion(reading, file, file.shown);
  const TomlFile toml(file, reading.budget);
  for (const std::string_view key : {"python_full_version", "python_version"}) {
    const LibraryVersion python = release_of(toml.text(toml["requires"][key]).str());
    if (reading.declaration.python.parts.empty() && python.parts.size() > 1)
      reading.declaration.python = python;
  }
  std::vector<Pin> pins;
  for (const auto& [key, table] : entries_of(toml.root())) {
    if (key == "requires" || key == "scripts" || key == "pipenv") continue;
    const std::string category = normalise_name(key.str());
    const bool is_chosen = (category == "packages" && selection.has_main) ||
                           selection.has_group(category, false) ||
                           (category == "dev-packages" && selection.has_group("dev", false));
    for (const auto& [name, value] : entries_of(TomlNode(table))) {
      const TomlNode entry(value);
      if (!is_chosen) note_optional_requirement(reading, toml.text(name));
      if (!is_chosen || is_own_folder(entry)) continue;
      const Traced index = index_named(toml, toml["source"], toml.text(entry["index"]).str());
      add_table_entry(reading, toml, toml.text(name), entry,
                      origin_in(toml, entry, pythons_of_pipfile_entry(reading, toml, entry), index),
                      pins);
    }
  }
  // The other sources serve only the packages that name them.
  InstallerRun& run = reading.install();
  run.index = toml.text(toml["source"][0]["url"]);
  run.allows_prereleases = toml["pipenv"]["allow_prereleases"].value_or(false);
  tell_pins(run, pins);
  return pins;
}

std::vector<Pin> read_pixi_manifest(Reading& reading, const SourceFile& file,
                                    const Selection& selection) {
  const Inclusion inclusion(reading, file, file.shown);
  const TomlFile toml(file, reading.budget);
  const TomlNode pixi = file.path.ends_with("pixi.toml") ? toml.root() : toml["tool"]["pixi"];
  const std::vector<TomlNode> tables = pixi_tables(reading, toml, pixi, selection);
  const TomlNode workspace = pixi[pixi["workspace"] ? "workspace" : "project"];
  add_pixi_conda(reading, toml, tables, workspace);
  reading.install().merges_indexes = false;
  std::vector<Pin> pins;
  for (const TomlNode table : tables) {
    add_pixi_options(toml, table["pypi-options"], reading.install());
    for (const auto& [name, value] : entries_of(table["pypi-dependencies"])) {
      const TomlNode entry(value);
      if (!is_own_folder(entry))
        add_table_entry(reading, toml, toml.text(name), entry,
                        origin_in(toml, entry, kAnyPython, toml.text(entry["index"])), pins);
    }
  }
  add_pixi_options(toml, workspace["pypi-options"], reading.install());
  for (const auto& [title, feature] : entries_of(pixi["feature"])) {
    for (const std::string_view key : {"dependencies", "pypi-dependencies"}) {
      for (const auto& [name, value] : entries_of(TomlNode(feature)[key]))
        note_optional_requirement(reading, toml.text(name));
    }
  }
  return pins;
}

std::vector<Pin> read_setup_cfg(Reading& reading, const SourceFile& file,
                                const Selection& selection) {
  const Inclusion inclusion(reading, file, file.shown);
  auto metadata = read_ini_section(file, "metadata", reading.budget);
  for (const Traced& name : metadata["name"])
    reading.declaration.own_packages.insert(normalise_name(name.str()));
  auto options = read_ini_section(file, "options", reading.budget);
  for (const Traced& range : options["python-requires"]) reading.allow_pythons(range.str());
  std::vector<Pin> pins;
  add_cfg_list(reading, file, options["install-requires"], pins);
  for (const auto& [extra, lines] :
       read_ini_section(file, "options.extras_require", reading.budget)) {
    if (selection.has_extra(extra)) {
      add_cfg_list(reading, file, lines, pins);
    } else {
      for (const Traced& line : lines) note_optional_requirement(reading, line);
    }
  }
  return pins;
}

}  // namespace kernfit::subjects
