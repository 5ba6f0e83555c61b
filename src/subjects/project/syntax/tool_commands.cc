// The tools that install a project by its manifest: uv, Poetry, PDM, Pipenv and pixi.
#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/command_reader.h"
#include "subjects/project/syntax/manifests.h"
#include "subjects/project/syntax/settings_files.h"

namespace kernfit::subjects {

std::optional<std::string> CommandReader::folder_for(ProjectTool tool, Arguments options) const {
  static const RE2 kFolder("-C|--(directory|project)");
  const std::vector<Traced> named = values_of(options, kFolder);
  Texts names = {"pyproject.toml"};
  if (tool == ProjectTool::kPipenv) names = {"Pipfile", "Pipfile.lock"};
  if (tool == ProjectTool::kPixi) names = {"pixi.toml", "pyproject.toml"};
  for (const std::string& name : names) {
    if (const auto path = locate(named.empty() ? name : named.front().str() + "/" + name))
      return folder_of(*path);
  }
  return std::nullopt;
}

bool CommandReader::sync(ProjectTool tool, Arguments options, bool is_frozen) {
  const std::optional<std::string> folder = folder_for(tool, options);
  if (!folder) return false;
  std::string key = *folder + "/";
  for (const Traced& word : options) key += " " + word.str();
  if ((key == shell_.last_sync && declaration_.steps == shell_.last_sync_step) ||
      (shell_.has_added_packages && options.empty()))
    return true;
  Selection selection = select_by_options(reading_, tool, options);
  const bool is_uv = tool == ProjectTool::kUv;
  selection.is_frozen = selection.is_frozen || is_frozen || (is_uv && is_set("UV_FROZEN"));
  if (is_uv && is_set("UV_NO_DEV")) selection.groups_left_out.insert("dev");
  const bool is_redirected = is_uv && pass_on_uv_options(options);
  const std::size_t first = declaration_.pins.size();
  read_synced_project(reading_, *folder, selection);
  shell_.last_sync = key;
  shell_.last_sync_step = declaration_.steps;
  declaration_.installs.back().is_conditional = command_.is_conditional;
  for (Pin& pin : std::span(declaration_.pins).subspan(first)) {
    pin.is_conditional = pin.is_conditional || command_.is_conditional;
    if (is_redirected && pin.locked.empty())
      pin.index_doubt = "only the resolver follows the settings that uv is given here";
  }
  return true;
}

std::vector<Traced> CommandReader::uv_setting(Arguments options, const RE2& option,
                                              const Texts& names) const {
  std::vector<Traced> values = values_of(options, option);
  for (const std::string& name : names) {
    const Traced* value = variable(name);
    for (const Traced& each : value != nullptr ? value->split(" ") : std::vector<Traced>())
      values.push_back(each);
  }
  return values;
}

bool CommandReader::pass_on_uv_options(Arguments options) {
  static const RE2 kDefault("-i|--(default-index|index-url)");
  static const RE2 kExtra("--(index|extra-index-url)");
  static const RE2 kResolution("--resolution");
  static const RE2 kDate("--exclude-newer");
  const auto first = [](const std::vector<Traced>& all) {
    return all.empty() ? Traced() : all.front();
  };
  InstallerRun& run = reading_.install();
  run.index = first(uv_setting(options, kDefault, {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}));
  for (const Traced& each : uv_setting(options, kExtra, {"UV_INDEX", "UV_EXTRA_INDEX_URL"}))
    run.extra_indexes.push_back(contains(each.before("://").str(), "=") ? each.after("=") : each);
  run.resolution = first(uv_setting(options, kResolution, {"UV_RESOLUTION"})).str();
  run.exclude_newer = first(uv_setting(options, kDate, {"UV_EXCLUDE_NEWER"})).str();
  if (after_word(options, "--no-sources")) run.obstacle = "kernfit does not follow --no-sources";
  if (misses_settings(true)) run.obstacle = kUnreadSettings;
  const auto has_builds = [](const Traced& index) { return is_makers_index(index.str()); };
  return has_builds(run.index) || std::ranges::any_of(run.extra_indexes, has_builds) ||
         !run.resolution.empty() || !run.exclude_newer.empty() || !run.obstacle.empty();
}

bool CommandReader::is_set(const std::string& name) const {
  const Traced* value = variable(name);
  return value != nullptr && is_true(*value);
}

void CommandReader::read_tool_run(ProjectTool tool, Arguments words) {
  static const RE2 kWith("--with(-requirements|-editable)?(=.*)?");
  static const RE2 kNoSync("--(no-sync|no-project|script|isolated)");
  const Arguments options = words.first(count_tool_options(words));
  if (has_word(options, kWith))
    return add_gap(command_.words, "kernfit does not understand this way to install");
  const bool syncs = (tool == ProjectTool::kUv || tool == ProjectTool::kPixi) &&
                     !has_word(options, kNoSync) && !is_set("UV_NO_SYNC");
  if (syncs && (!options.empty() || declaration_.kind != DeclarationKind::kScript))
    sync(tool, options);
  if (options.size() < words.size()) read(words.subspan(options.size()));
}

void CommandReader::read_project_tool(ProjectTool tool, Arguments words) {
  static const RE2 kPython("--python|-p|pin");
  static const RE2 kVerb(
      "pip|sync|install|update|run|add|tool|global|python|self|venv|config|export|lock");
  static const RE2 kNotInstalled(
      "--(optional|script|group|package|branch|tag|rev|no-sync|frozen)(=.*)?");
  for (const Traced& python : values_of(words, kPython)) {
    if (!release_of(python.str()).parts.empty()) declaration_.python = release_of(python.str());
    declaration_.has_system_python = false;
  }
  const auto verb = std::ranges::find_if(
      words, [](const Traced& word) { return RE2::FullMatch(word.str(), kVerb); });
  if (verb == words.end()) return;
  const Arguments rest = words.subspan(verb - words.begin() + 1);
  const bool names_packages =
      tool == ProjectTool::kPipenv && count_tool_options(rest) < rest.size();
  if (*verb == "pip") {
    read_pip(rest, Installer::kUv);
  } else if ((*verb == "sync" || *verb == "install") && !names_packages) {
    std::vector<Traced> options(words.begin() + 1, verb);
    options.insert(options.end(), rest.begin(), rest.end());
    if (!sync(tool, options,
              *verb == "sync" && (tool == ProjectTool::kPipenv || tool == ProjectTool::kPdm)))
      add_gap(words, "kernfit did not find the manifest that it installs");
  } else if (*verb == "add" && tool == ProjectTool::kUv && !has_word(rest, kNotInstalled)) {
    sync(tool, {});
    shell_.has_added_packages = true;
    install(rest, *verb, Installer::kUv);
  } else if (*verb == "add" || *verb == "update" || *verb == "install") {
    add_gap(words, "kernfit does not understand this way to install");
  } else if ((*verb == "tool" || *verb == "global") && !rest.empty()) {
    add_unknown_needs(words);
  } else if (*verb == "run") {
    read_tool_run(tool, rest);
  }
}

}  // namespace kernfit::subjects
