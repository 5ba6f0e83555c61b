#include "subjects/project/syntax/tool_settings.h"

#include <algorithm>
#include <sstream>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

void read_uv_indexes(const TomlFile& toml, TomlNode table, InstallerRun& settings) {
  for (const TomlNode index : items_of(table["index"])) {
    const Traced address = toml.text(index["url"]);
    const bool is_default = index["default"].value_or(false);
    if (index["explicit"].value_or(false)) continue;
    if (is_default && settings.index.empty()) settings.index = address;
    if (!is_default)
      (index["format"] == "flat" ? settings.find_links : settings.extra_indexes).push_back(address);
  }
  if (settings.index.empty()) settings.index = toml.text(table["index-url"]);
  for (const TomlNode each : items_of(table["extra-index-url"]))
    settings.extra_indexes.push_back(toml.text(each));
  for (const TomlNode each : items_of(table["find-links"]))
    settings.find_links.push_back(toml.text(each));
}

InstallerRun uv_settings_in(const TomlFile& toml, TomlNode uv, bool is_uv_pip) {
  const auto setting = [&](std::string_view key) {
    return is_uv_pip && uv["pip"][key] ? uv["pip"][key] : uv[key];
  };
  InstallerRun settings;
  const Traced backend = is_uv_pip ? toml.text(setting("torch-backend")) : Traced();
  if (backend == "auto") {
    settings.obstacle = "uv would choose torch by the machine that it runs on";
  } else if (!backend.empty()) {
    settings.extra_indexes.push_back(Traced("/") += backend);
  }
  if (is_uv_pip) read_uv_indexes(toml, uv["pip"], settings);
  read_uv_indexes(toml, uv, settings);
  settings.merges_indexes = setting("index-strategy") == "unsafe-best-match";
  settings.resolution = toml.text(setting("resolution")).str();
  settings.exclude_newer = toml.text(setting("exclude-newer")).str();
  if (const TomlNode date = setting("exclude-newer"); date.is_date() || date.is_date_time()) {
    std::ostringstream text;
    text << date;
    settings.exclude_newer = text.str();
  }
  settings.allows_prereleases = setting("prerelease") == "allow";
  settings.skips_needs = is_uv_pip && uv["pip"]["no-deps"].value_or(false);
  for (const std::string_view key :
       {"no-index", "no-sources", "exclude-newer-package", "exclude-dependencies"}) {
    if (setting(key) && setting(key).value_or(true))
      settings.obstacle = "kernfit does not follow uv's " + std::string(key);
  }
  return settings;
}

void add_settings(const InstallerRun& settings, InstallerRun& run) {
  if (run.index.empty()) run.index = settings.index;
  run.extra_indexes.insert(run.extra_indexes.end(), settings.extra_indexes.begin(),
                           settings.extra_indexes.end());
  run.find_links.insert(run.find_links.end(), settings.find_links.begin(),
                        settings.find_links.end());
  if (run.resolution.empty()) run.resolution = settings.resolution;
  if (run.exclude_newer.empty()) run.exclude_newer = settings.exclude_newer;
  if (run.obstacle.empty()) run.obstacle = settings.obstacle;
  run.merges_indexes = run.merges_indexes || settings.merges_indexes;
  run.allows_prereleases = run.allows_prereleases || settings.allows_prereleases;
  run.skips_needs = run.skips_needs || settings.skips_needs;
}

// An override takes the place of the version in each requirement that it covers. Like a
// constraint, it installs nothing by itself.
void add_limit(const Reading& reading, const Traced& text, RequirementRole role,
               std::vector<Pin>& pins) {
  std::optional<Pin> limit = parse_requirement(text, reading, role);
  if (!limit) return;
  reading.budget.charge(pins.size());
  for (Pin& pin : pins) {
    if (role != RequirementRole::kOverride || pin.name != limit->name) continue;
    if ((pin.pythons & ~limit->pythons) != 0) pin.pin_doubt = "it is overridden on some Pythons";
    pin.written_name = limit->written_name;
    pin.specifier = limit->specifier;
    pin.admitted = limit->admitted;
    pin.url = limit->url;
  }
  if (const Pin* same = find_first(pins, [&](const Pin& pin) { return pin.name == limit->name; })) {
    if (role == RequirementRole::kOverride) return;
    limit->indexes = same->indexes;
    limit->has_default_index = same->has_default_index;
    limit->index_doubt = same->index_doubt;
  }
  limit->is_constraint = true;
  pins.push_back(std::move(*limit));
  check_pin_count(pins.size());
}

void read_uv_limits(const Reading& reading, const TomlFile& toml, TomlNode uv,
                    std::vector<Pin>& pins) {
  for (const TomlNode item : items_of(uv["override-dependencies"]))
    add_limit(reading, toml.text(item), RequirementRole::kOverride, pins);
  for (const TomlNode item : items_of(uv["constraint-dependencies"]))
    add_limit(reading, toml.text(item), RequirementRole::kConstraint, pins);
  // A package's source holds for its override too.
  InstallerRun& run = reading.install();
  reading.budget.charge_bytes(run.overrides.size() * run.requirements.size());
  for (Wanted& each : run.overrides) {
    for (const Wanted& wanted : run.requirements) {
      if (wanted.name == each.name && (wanted.pythons & each.pythons) != 0)
        each.index = wanted.index;
    }
  }
}

// A supplemental source is asked only for what the others lack, such as a local version.
void use_supplemental_source(const Traced& address, InstallerRun& run) {
  for (Wanted& wanted : run.requirements) {
    if (wanted.index.empty() && contains(wanted.specifier, "+")) wanted.index = address;
  }
}

}  // namespace

void tell_pins(const InstallerRun& settings, std::vector<Pin>& pins) {
  const auto has_builds = [](const Traced& index) {
    return is_makers_index(index.str()) || contains(index.str(), "torch_stable");
  };
  std::vector<Traced> order = settings.extra_indexes;
  order.push_back(settings.index);
  const bool first_decides = is_makers_index(order.front().str()) && settings.find_links.empty() &&
                             (!settings.merges_indexes || order.size() == 1);
  const bool is_open = !first_decides && (std::ranges::any_of(order, has_builds) ||
                                          std::ranges::any_of(settings.find_links, has_builds));
  for (Pin& pin : pins) {
    if (!settings.exclude_newer.empty() || settings.resolution.starts_with("lowest"))
      pin.version_doubt = "only the resolver follows uv's resolution and exclude-newer";
    if (!pin.indexes.empty() || !pin.index_doubt.empty()) continue;
    pin.index_doubt = is_open ? "it may come from any of several indexes" : settings.obstacle;
    if (first_decides) pin.indexes = {order.front()};
    pin.has_default_index = !first_decides;
  }
}

void read_uv_settings(const Reading& reading, const std::string& folder, bool is_uv_pip,
                      std::vector<Pin>& pins) {
  const SourceFile* own = reading.open(resolve_path(folder, "uv.toml"));
  const SourceFile* manifest = reading.open(resolve_path(folder, "pyproject.toml"));
  InstallerRun settings;
  settings.merges_indexes = false;
  if (manifest != nullptr && contains(manifest->text, "uv")) {
    const TomlFile toml(*manifest, reading.budget);
    settings = uv_settings_in(toml, toml["tool"]["uv"], is_uv_pip);
    read_uv_limits(reading, toml, toml["tool"]["uv"], pins);
  }
  if (own != nullptr) {
    const TomlFile toml(*own, reading.budget);
    reading.declaration.included.push_back(own->path);
    settings = uv_settings_in(toml, toml.root(), is_uv_pip);
    read_uv_limits(reading, toml, toml.root(), pins);
  }
  tell_pins(settings, pins);
  add_settings(settings, reading.install());
}

// Poetry takes the best release of all primary sources. With any of those, it asks the default
// index only if that is listed too, by its name alone.
void read_poetry_sources(const Reading& reading, const TomlFile& toml, std::vector<Pin>& pins) {
  InstallerRun settings;
  bool keeps_default = false;
  for (const TomlNode source : items_of(toml["tool"]["poetry"]["source"])) {
    const std::string priority = toml.text(source["priority"]).str();
    const Traced address = toml.text(source["url"]);
    reading.budget.charge_bytes(reading.install().requirements.size());
    if (priority == "supplemental") use_supplemental_source(address, reading.install());
    if (priority == "supplemental" || priority == "explicit") continue;
    keeps_default = keeps_default || address.empty() || priority == "secondary" ||
                    source["secondary"].value_or(false);
    if (!address.empty()) settings.extra_indexes.push_back(address);
  }
  if (!keeps_default && !settings.extra_indexes.empty()) {
    settings.index = settings.extra_indexes.back();
    settings.extra_indexes.pop_back();
  }
  settings.merges_indexes = !settings.extra_indexes.empty();
  tell_pins(settings, pins);
  add_settings(settings, reading.install());
}

void read_pdm_sources(const Reading& reading, const TomlFile& toml, std::vector<Pin>& pins) {
  const TomlNode resolution = toml["tool"]["pdm"]["resolution"];
  InstallerRun settings;
  for (const TomlNode source : items_of(toml["tool"]["pdm"]["source"])) {
    const Traced address = toml.text(source["url"]);
    if (source["name"] == "pypi") {
      settings.index = address;
    } else {
      (source["type"] == "find_links" ? settings.find_links : settings.extra_indexes)
          .push_back(address);
    }
    if (source["include_packages"] || source["exclude_packages"] ||
        resolution["respect-source-order"].value_or(false))
      settings.obstacle = "kernfit does not follow how PDM chooses among its sources";
  }
  settings.allows_prereleases = resolution["allow-prereleases"].value_or(false);
  if (resolution["overrides"] || resolution["excludes"]) {
    settings.obstacle = "kernfit does not follow PDM's overrides and excludes";
    for (Pin& pin : pins) pin.pin_doubt = settings.obstacle;
  }
  tell_pins(settings, pins);
  add_settings(settings, reading.install());
}

}  // namespace kernfit::subjects
