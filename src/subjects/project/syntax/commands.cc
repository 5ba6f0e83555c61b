#include "subjects/project/syntax/commands.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/ini_file.h"
#include "subjects/project/syntax/manifests.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/settings_files.h"
#include "subjects/project/syntax/shell_script.h"
#include "subjects/project/syntax/yaml_files.h"

namespace kernfit::subjects {
namespace {

using Arguments = std::span<const Traced>;

// The values of an option, whether they follow "=" or stand in the next word.
std::vector<Traced> values_of(Arguments words, const RE2& option) {
  std::vector<Traced> values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!RE2::FullMatch(words[i].before("=").str(), option)) continue;
    if (contains(words[i].str(), "=")) values.push_back(words[i].after("="));
    if (!contains(words[i].str(), "=") && i + 1 < words.size()) values.push_back(words[i + 1]);
  }
  return values;
}

// What follows this word, or nothing if it is not among them.
std::optional<Arguments> after_word(Arguments words, std::string_view wanted) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == wanted) return words.subspan(i + 1);
  }
  return std::nullopt;
}

bool has_word(Arguments words, const RE2& pattern) {
  return std::ranges::any_of(
      words, [&](const Traced& word) { return RE2::FullMatch(word.str(), pattern); });
}

bool makes_environment(Arguments words) {
  static const RE2 kCommand(R"((mk)?virtualenv .*|(python[\d.]*|\x01) -m (venv|virtualenv)|)"
                            R"((uv venv|pyenv virtualenv|(conda|(micro)?mamba) create) .*)");
  std::string start(file_name(words.front().str()));
  for (std::size_t i = 1; i < 3; ++i) start += " " + (i < words.size() ? words[i].str() : "");
  return RE2::FullMatch(start, kCommand);
}

class CommandReader {
 public:
  CommandReader(Reading& reading, Shell& shell, const ShellCommand& command)
      : reading_(reading), declaration_(reading.declaration), shell_(shell), command_(command) {}

  void read() {
    for (const auto& [name, value] : command_.assignments)
      add_arch_variable(reading_, name, value, command_.is_conditional);
    if (command_.words.empty()) return;
    note_written_settings(command_, shell_);
    read(command_.words);
  }

 private:
  void read(Arguments words) {
    static const RE2 kPython(R"((?:python|pip)(\d\.\d+)?\d?)");
    static const RE2 kConda(R"(conda|mamba|micromamba)");
    const Nesting nesting(reading_.budget);
    reading_.budget.charge(words.size());
    const std::string program(file_name(words.front().str()));
    const Arguments rest = words.subspan(1);
    declaration_.makes_environment = declaration_.makes_environment || makes_environment(words);
    std::string version;
    if (RE2::FullMatch(program, kPython, &version) || !words.front().is_known()) {
      if (!version.empty()) declaration_.python = release_of(version);
      read_python(words);
    } else if (const std::optional<ProjectTool> tool = project_tool_named(program)) {
      read_project_tool(*tool, words);
    } else if (program == "pip-sync") {
      sync_lists(rest, words.front(), Installer::kPip);
    } else if (RE2::FullMatch(program, kConda)) {
      read_conda(rest);
    } else if (program == "apt-get" || program == "apt") {
      read_apt(rest);
    } else if (program == "cd" && !rest.empty()) {
      shell_.folder = resolve_path(shell_.folder, rest.front().str());
    } else if (program == "bash" || program == "sh" || program == "source" || program == "." ||
               open_script(words.front()) != nullptr || program.ends_with(".sh")) {
      read_subshell(words);
    } else if (program == "nvcc" || program == "cmake") {
      add_command_line(reading_, rest, command_.is_conditional);
    } else if (program == "make") {
      read_make(rest);
    } else {
      note_unknown_installer(words);
    }
  }

  Location place_of(Arguments words) const {
    const Traced* placed =
        find_first(words, [](const Traced& word) { return !word.place().empty(); });
    return placed != nullptr ? placed->place() : reading_.sources.shown(declaration_.path);
  }

  void add_gap(Arguments words, std::string reason, bool yields_to_framework = false) {
    declaration_.add_gap(
        {"an install command", place_of(words), std::move(reason), yields_to_framework});
  }

  void add_unknown_needs(Arguments words) {
    declaration_.add_gap(Gap::of_unknown_needs("an install command", place_of(words)));
  }

  // Notes an installer that kernfit does not follow, or one behind a wrapper such as xargs.
  void note_unknown_installer(Arguments words) {
    static const RE2 kOnlyText(
        "echo|printf|cat|grep|sed|awk|which|command|type|alias|ln|rm|dnf|yum|apk|"
        "microdnf|zypper|log\\w*|print\\w*|info|warn\\w*|error|die");
    static const RE2 kInstaller(
        R"((.*/)?(pip[\d.]*|uv|poetry|(micro)?mamba|conda(-lock)?|pipenv|pdm|pixi|rye|hatch|flit|spack|pipx))");
    static const RE2 kVerb("install|sync|add|create|update");
    static const RE2 kInScript(R"((?s).*\b(pip[\d.]*|conda|mamba) +install\b.*)");
    const std::string program(file_name(words.front().str()));
    if (RE2::FullMatch(program, kOnlyText)) return;
    if ((has_word(words, kInstaller) && has_word(words, kVerb)) || program == "easy_install" ||
        has_word(words, kInScript))
      add_gap(words, "kernfit does not understand this way to install", program == "pipx");
    static const RE2 kAsksForGpu("--gpus(=.*)?|--nv|--runtime=nvidia");
    if (program == "uvx" || program == "nvidia-docker" || has_word(words, kAsksForGpu))
      add_unknown_needs(words);
  }

  // A variable as this command sees it. Null if it is unset or empty.
  const Traced* variable(const std::string& name) const {
    const auto own = command_.assignments.find(name);
    const Traced* value =
        own != command_.assignments.end() ? &own->second : shell_.variables.find(name);
    if (value != nullptr) reading_.budget.charge_text(*value);
    return value != nullptr && !value->empty() ? value : nullptr;
  }

  std::optional<std::string> locate(const std::string& name) const {
    const std::string path = resolve_path(shell_.folder, name);
    reading_.budget.charge_bytes(path.size());
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile the views of libstdc++
    for (auto mount = shell_.mounts.rbegin(); mount != shell_.mounts.rend(); ++mount) {
      reading_.budget.charge_bytes(mount->first.size() + mount->second.size());
      if (!is_within(path, mount->first)) continue;
      const std::string source =
          resolve_path(mount->second, path == mount->first ? "" : path_below(path, mount->first));
      if (reading_.sources.exists(source)) return source;
    }
    return std::nullopt;
  }

  // The project's folder with the pyproject.toml that is in the current folder. It goes by that
  // file, since nothing else may have been copied yet.
  std::optional<std::string> project_folder() const {
    const std::optional<std::string> manifest = locate("pyproject.toml");
    return manifest ? std::optional(folder_of(*manifest)) : std::nullopt;
  }

  // Null unless make would read a file of the project.
  const SourceFile* open_makefile(Arguments words) const {
    static const RE2 kFolder("-C|--directory");
    static const RE2 kFile("-f|--(make)?file");
    std::string folder;
    for (const Traced& each : values_of(words, kFolder)) folder = resolve_path(folder, each.str());
    const std::vector<Traced> named = values_of(words, kFile);
    for (const std::string& name : named.empty() ? Texts{"GNUmakefile", "makefile", "Makefile"}
                                                 : Texts{named.front().str()}) {
      if (const auto path = locate(resolve_path(folder, name))) return reading_.open(*path);
    }
    return nullptr;
  }

  void read_make(Arguments words) {
    static const RE2 kAssignment(R"((?s)(\w+):?=.*)", RE2::Latin1);
    static const RE2 kDefault(R"((?m)^[ \t]*(?:export +)?(\w+)[ \t]*\?=)", RE2::Latin1);
    const std::size_t list_count = declaration_.lists.size();
    add_command_line(reading_, words, command_.is_conditional);
    const SourceFile* file = open_makefile(words);
    MakeVariables given;
    // `?=` gives way to the environment.
    re2::StringPiece rest = file != nullptr ? re2::StringPiece(file->text) : re2::StringPiece();
    for (std::string name; RE2::FindAndConsume(&rest, kDefault, &name);) {
      if (const Traced* value = variable(name)) given[name] = *value;
    }
    for (const Traced& word : words) {
      if (std::string name; RE2::FullMatch(word.str(), kAssignment, &name))
        given[name] = word.after("=");
    }
    if (file != nullptr && add_make_lists(reading_, *file, given, command_.is_conditional)) return;
    if (declaration_.lists.size() == list_count) note_unfollowed_architectures(given);
  }

  // Such a variable may be for a Makefile that is downloaded, or that another one calls.
  void note_unfollowed_architectures(const MakeVariables& given) {
    static const RE2 kName("(?i)arch|compute|gencode|(^|_)(sms?|cc|ccap)($|_)");
    const auto is_gpu = [&](const ListItem& item) {
      return reading_.knowledge.architecture(item.compiled) != nullptr;
    };
    for (const auto& [name, value] : given) {
      if (!RE2::PartialMatch(name, kName)) continue;
      const ArchList list = parse_arch_values(value, ListSyntax::kNumbers, reading_.knowledge);
      if (std::ranges::any_of(list.items, is_gpu))
        declaration_.add_gap({"a variable of make", place_of(command_.words),
                              name + " seems to choose architectures, and kernfit cannot follow it",
                              false, "build it, and check the result"});
    }
  }

  void read_python(Arguments words) {
    static const RE2 kSetup("(.*/)?setup\\.py");
    static const RE2 kSetupVerb("install|develop");
    const std::optional<Arguments> module = after_word(words, "-m");
    if (module && !module->empty() && project_tool_named(module->front().str()))
      return read(*module);
    if (contains(file_name(words.front().str()), "pip") || after_word(words, "pip"))
      return read_pip(words, Installer::kPip);
    // The project's own setup.py is a declaration too, but an image may build another's.
    if (has_word(words, kSetup) && has_word(words, kSetupVerb) && !locate("setup.py") &&
        declaration_.kind == DeclarationKind::kDockerfile)
      return add_unknown_needs(words);
    if (!words.front().is_known() && after_word(words, "install"))
      return add_gap(words, "the program that installs is chosen during the build");
    note_unknown_installer(words);
  }

  void read_pip(Arguments words, Installer installer) {
    const auto verb = std::ranges::find_if(words, [](const Traced& word) {
      return word == "install" || word == "sync" || word == "uninstall" || word == "config" ||
             word == "wheel" || word == "download";
    });
    if (verb == words.end()) return;
    const Arguments rest = words.subspan(verb - words.begin() + 1);
    if (*verb == "install") return install(rest, *verb, installer);
    if (*verb == "sync") return sync_lists(rest, *verb, installer);
    if (const auto setting = after_word(rest, "set");
        *verb == "config" && setting && setting->size() > 1)
      shell_.pip_settings["--" + normalise_name(setting->front().after(".").str())] = (*setting)[1];
    for (const Traced& word : rest) {
      const std::string name = normalise_name(word.str());
      if (*verb == "uninstall") reading_.install().removed.push_back(name);
      if (*verb == "uninstall" && reading_.knowledge.catalogue().is_gpu_package(name))
        declaration_.uninstalled.push_back(word);
      declaration_.check_counts();
    }
  }

  // These take files without -r, and install nothing but what those list.
  void sync_lists(Arguments words, const Traced& slot, Installer installer) {
    static const RE2 kList(R"([^-].*\.(txt|in|toml|lock))");
    std::vector<Traced> arguments;
    if (installer == Installer::kUv) arguments.emplace_back("--no-deps");
    for (const Traced& word : words) {
      const bool is_value =
          !arguments.empty() &&
          (arguments.back() == "-c" || arguments.back().str().starts_with("--constraint"));
      if (RE2::FullMatch(word.str(), kList) && !is_value) arguments.emplace_back("-r");
      arguments.push_back(word);
    }
    if (!has_word(words, kList)) arguments.emplace_back("--requirement=requirements.txt");
    install(arguments, slot, installer);
  }

  // The options in the project's files that lie where pip looks for its settings.
  std::map<std::string, std::vector<Traced>> pip_file_settings() const {
    Texts paths = {"/etc/pip.conf", "/root/.pip/pip.conf", "/root/.config/pip/pip.conf"};
    if (const Traced* named = variable("PIP_CONFIG_FILE")) paths.push_back(named->str());
    std::map<std::string, std::vector<Traced>> settings;
    for (const std::string& path : paths) {
      const std::optional<std::string> found = locate(path);
      const SourceFile* file = found ? reading_.open(*found) : nullptr;
      if (file == nullptr) continue;
      declaration_.included.push_back(file->path);
      for (const std::string_view section : {"global", "install"}) {
        for (auto& [key, lines] : read_ini_section(*file, section, reading_.budget))
          settings["--" + key] = std::move(lines);
      }
    }
    return settings;
  }

  // Each installer has variables of its own, which stand for its options. `pip config` sets what
  // they override.
  void apply_variables(PipInstall& install, bool is_uv, const PipInstall::Locate& find) const {
    static const Texts kOfPip = {"INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS", "CONSTRAINT"};
    static const Texts kOfUv = {"INDEX_URL",  "DEFAULT_INDEX", "INDEX",        "EXTRA_INDEX_URL",
                                "FIND_LINKS", "CONSTRAINT",    "OVERRIDE",     "INDEX_STRATEGY",
                                "RESOLUTION", "EXCLUDE_NEWER", "TORCH_BACKEND"};
    auto settings = is_uv ? decltype(pip_file_settings())() : pip_file_settings();
    for (const std::string& name : is_uv ? kOfUv : kOfPip) {
      const std::string option = "--" + replace_all(to_lower(name), "_", "-");
      const Traced* value = variable((is_uv ? "UV_" : "PIP_") + name);
      if (value == nullptr && !is_uv && shell_.pip_settings.contains(option))
        value = &shell_.pip_settings.at(option);
      for (const Traced& line : value != nullptr ? std::vector{*value} : settings[option]) {
        for (const Traced& each : line.split(" ")) install.add_option(option, each, find);
      }
    }
    if (misses_settings(is_uv)) install.doubt_index(reading_.install().obstacle = kUnreadSettings);
  }

  bool misses_settings(bool is_uv) const {
    static const RE2 kNamesFile("--config-file(=.*)?");
    const Traced* file = variable(is_uv ? "UV_CONFIG_FILE" : "PIP_CONFIG_FILE");
    if (file != nullptr && (is_uv || !locate(file->str()))) return true;
    return has_word(command_.words, kNamesFile) ||
           (!after_word(command_.words, "--no-config") &&
            has_unread_settings(reading_, shell_, is_uv ? Installer::kUv : Installer::kPip));
  }

  void install(Arguments words, const Traced& slot, Installer installer) {
    Pin common;
    common.installer = installer;
    // A README's `poetry add` is read as a `pip install` that no file holds, and takes no index.
    common.index_slot = slot.place().empty() ? IndexSlot::kNone : IndexSlot::kOption;
    common.slot = slot;
    common.is_conditional = command_.is_conditional;
    static const RE2 kElsewhere("-t|--(target|prefix|python)");
    if (after_word(words, "--dry-run")) return;
    const std::vector<Traced> elsewhere = values_of(words, kElsewhere);
    common.environment =
        elsewhere.empty() ? folder_of(command_.words.front().str()) : elsewhere.front().str();
    PipInstall install(reading_, common);
    const PipInstall::Locate find = [&](const std::string& name) {
      const std::optional<std::string> found = locate(name);
      return found || name != "." ? found : project_folder();
    };
    apply_variables(install, installer == Installer::kUv, find);
    for (const char* name : {"pyproject.toml", "uv.toml"}) {
      const std::optional<std::string> path = locate(name);
      if (path && installer == Installer::kUv && !after_word(words, "--no-config"))
        install.use_settings_in(folder_of(*path));
    }
    install.add_arguments(words, find);
    install.finish();
  }

  // The project's folder with the tool's manifest, unless that is not in the image.
  std::optional<std::string> folder_for(ProjectTool tool, Arguments options) const {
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

  // False if the manifest was not found.
  bool sync(ProjectTool tool, Arguments options, bool is_frozen = false) {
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

  // The values of an option, and then those of the variables that stand for it.
  std::vector<Traced> uv_setting(Arguments options, const RE2& option, const Texts& names) const {
    std::vector<Traced> values = values_of(options, option);
    for (const std::string& name : names) {
      const Traced* value = variable(name);
      for (const Traced& each : value != nullptr ? value->split(" ") : std::vector<Traced>())
        values.push_back(each);
    }
    return values;
  }

  // Says whether they may choose another build than the manifest does.
  bool pass_on_uv_options(Arguments options) {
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

  bool is_set(const std::string& name) const {
    const Traced* value = variable(name);
    return value != nullptr && is_true(*value);
  }

  // `uv run` and `pixi run` sync first. A script that does so without options says no more than
  // the manifest does.
  void read_tool_run(ProjectTool tool, Arguments words) {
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

  void read_project_tool(ProjectTool tool, Arguments words) {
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

  // A plain list adds to the command's own specs.
  void read_conda_files(Arguments words, std::vector<Traced>& specs) {
    static const RE2 kFile("-f|--file");
    const bool is_environment =
        after_word(words, "env") && (after_word(words, "create") || after_word(words, "update"));
    std::vector<Traced> names = values_of(words, kFile);
    if (names.empty() && is_environment) names.emplace_back("environment.yml");
    for (const Traced& name : names) {
      const std::optional<std::string> path = locate(name.str());
      const SourceFile* file = path ? reading_.open(*path) : nullptr;
      if (file != nullptr && (is_environment || contains(name.str(), ".y"))) {
        read_conda_file(reading_, *file, name.place());
      } else if (file != nullptr) {
        for (const Traced& spec : specs_in_conda_list(reading_, *file, name.place()))
          specs.push_back(spec);
      } else if (name[0] != '-' && !after_word(words, "clean") && !after_word(words, "config")) {
        add_gap(words, "kernfit has not read " + name.shown());
      }
    }
  }

  void read_conda(Arguments words) {
    static const RE2 kChannel("-c|--channel");
    static const RE2 kTakesValue("-[cnpfr]|--(channel|name|prefix|file|root-prefix|solver)");
    if (const auto rest = after_word(words, "channels"); rest && !rest->empty())
      shell_.conda_channels.insert(shell_.conda_channels.begin(), rest->front());
    for (const Traced& channel : shell_.conda_channels) reading_.budget.charge_text(channel);
    std::vector<Traced> specs;
    std::size_t second = words.size();
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i][0] == '-' || (i > 0 && RE2::FullMatch(words[i - 1].str(), kTakesValue)))
        continue;
      if (specs.size() == 1) second = i;
      specs.push_back(words[i]);
    }
    if (specs.empty()) return;
    const Traced verb = specs.front();
    specs.erase(specs.begin());
    if (verb == "run" && !specs.empty()) return read(words.subspan(second));
    read_conda_files(words, specs);
    if (verb != "install" && verb != "create") return;
    std::vector<Traced> channels = values_of(words, kChannel);
    channels.insert(channels.end(), shell_.conda_channels.begin(), shell_.conda_channels.end());
    const std::size_t first = declaration_.pins.size();
    add_conda_specs(reading_, specs, channels);
    for (Pin& pin : std::span(declaration_.pins).subspan(first))
      pin.is_conditional = command_.is_conditional;
  }

  void read_apt(Arguments words) {
    static const RE2 kPython(R"(python(3\.\d+)(?:-.*|=.*)?)");
    for (const Traced& word : after_word(words, "install").value_or(Arguments())) {
      std::string version;
      if (RE2::FullMatch(word.str(), kPython, &version)) declaration_.python = release_of(version);
      if (word.str().starts_with("python3-torch") || word.str().ends_with("-cuda"))
        add_unknown_needs({&word, 1});
      if (word.str().starts_with("libcudnn") || word.str().starts_with("libnccl"))
        declaration_.apt_pins.push_back({word.before("="), word.after("=")});
    }
    declaration_.check_counts();
  }

  // Null unless the word names a shell script of the project.
  const SourceFile* open_script(const Traced& word) const {
    static const RE2 kShellLine(R"(^#!\S*[/ ]?(env )?(ba|da|z)?sh\b)");
    constexpr std::size_t kFirstLine = 64;
    const bool is_named = word.str().ends_with(".sh");
    const std::optional<std::string> path =
        is_named || contains(word.str(), "/") ? locate(word.str()) : std::nullopt;
    if (!path || !reading_.sources.has_file(*path)) return nullptr;
    if (!is_named &&
        !RE2::PartialMatch(reading_.sources.peek(*path, kFirstLine).value_or(""), kShellLine))
      return nullptr;
    return reading_.open(*path);
  }

  void read_subshell(Arguments words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i][0] == '-' && words[i].str().ends_with('c') && i + 1 < words.size())
        return run_script(reading_, shell_, words[i + 1]);
      const SourceFile* file = open_script(words[i]);
      if (file == nullptr) continue;
      // A script may call itself, for instance through sudo.
      if (std::ranges::count(reading_.open_files, file->path) > 0) return;
      const Inclusion inclusion(reading_, *file, words[i].place());
      const Subshell subshell(shell_);
      shell_.variables.others_are_unknown = true;
      return run_script(reading_, shell_, Traced(*file));
    }
    // The script is not the project's: it was downloaded or piped in, and may install anything. A
    // sourced one mostly just sets variables.
    if (declaration_.kind == DeclarationKind::kDockerfile && words.front() != "source" &&
        words.front() != ".")
      add_unknown_needs(words);
  }

  Reading& reading_;
  Declaration& declaration_;
  Shell& shell_;
  const ShellCommand& command_;
};

}  // namespace

Subshell::Subshell(Shell& shell)
    : shell_(shell), folder_(shell.folder), mounts_(shell.mounts.size()) {
  variables_ = std::move(shell.variables);
  shell.variables = {{}, variables_.others_are_unknown, &variables_};
}

Subshell::~Subshell() {
  shell_.variables = std::move(variables_);
  shell_.folder = std::move(folder_);
  shell_.mounts.resize(mounts_);
}

void run_script(Reading& reading, Shell& shell, const Traced& script) {
  follow_script(script, shell.variables, reading.budget, [&](const ShellCommand& command) {
    reading.budget.charge_bytes(shell.folder.size());
    try {
      follow_made_files(reading, shell, command, [&](Shell& in, const ShellCommand& each) {
        CommandReader(reading, in, each).read();
      });
    } catch (const SyntaxError& error) {
      reading.declaration.add_problem({error.place(), error.what()});
    }
  });
}

void read_script_file(Reading& reading, const SourceFile& file) {
  const Inclusion inclusion(reading, file, file.shown);
  Shell shell;
  shell.variables.others_are_unknown = true;
  shell.folder = tidy_path("/project/" + folder_of(file.path));
  shell.mounts = {{shell.folder, ""}, {"/project", ""}};
  run_script(reading, shell, Traced(file));
}

}  // namespace kernfit::subjects
