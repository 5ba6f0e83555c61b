#include "project/commands.h"

#include <re2/re2.h>

#include <algorithm>

#include "files/paths.h"
#include "model/text.h"
#include "project/arch_lists.h"
#include "project/manifests.h"
#include "project/pip.h"
#include "project/shell_script.h"
#include "project/yaml_files.h"

namespace kernfit {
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

// What follows this word, or nothing if it is not among the first few.
std::optional<Arguments> after_word(Arguments words, std::string_view wanted) {
  constexpr std::size_t kLatest = 6;
  for (std::size_t i = 0; i < std::min(words.size(), kLatest); ++i) {
    if (words[i] == wanted) return words.subspan(i + 1);
  }
  return std::nullopt;
}

class CommandReader {
 public:
  CommandReader(Reading& reading, Shell& shell, const ShellCommand& command)
      : reading_(reading), declaration_(reading.declaration), shell_(shell), command_(command) {}

  void read() {
    for (const auto& [name, value] : command_.assignments)
      add_arch_variable(reading_, name, value, command_.is_conditional);
    if (!command_.words.empty()) read(command_.words);
  }

 private:
  void read(Arguments words) {
    static const RE2 kPython(R"((?:python|pip)(\d\.\d+)?\d?)");
    static const RE2 kConda(R"(conda|mamba|micromamba)");
    const Nesting nesting;
    const std::string program(file_name(words.front().str()));
    const Arguments rest = words.subspan(1);
    std::string version;
    if (RE2::FullMatch(program, kPython, &version) || !words.front().is_known()) {
      if (!version.empty()) declaration_.python = release_of(version);
      read_python(words);
    } else if (program == "uv" || program == "poetry") {
      read_project_tool(program, rest);
    } else if (RE2::FullMatch(program, kConda)) {
      read_conda(rest);
    } else if (program == "apt-get" || program == "apt") {
      read_apt(rest);
    } else if (program == "cd" && !rest.empty()) {
      shell_.folder = resolve_path(shell_.folder, rest.front().str());
    } else if (program == "bash" || program == "sh" || program == "source" || program == "." ||
               program.ends_with(".sh")) {
      read_subshell(words);
    } else if (program == "nvcc" || program == "cmake" || program == "make") {
      add_command_line(reading_, rest, command_.is_conditional);
    }
  }

  std::optional<std::string> locate(const std::string& name) const {
    const std::string path = resolve_path(shell_.folder, name);
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile the views of libstdc++
    for (auto mount = shell_.mounts.rbegin(); mount != shell_.mounts.rend(); ++mount) {
      spend(kStepsPerComparison + mount->first.size());
      if (!is_within(path, mount->first)) continue;
      const std::string source =
          resolve_path(mount->second, path == mount->first ? "" : path_below(path, mount->first));
      if (reading_.sources.exists(source)) return source;
    }
    return std::nullopt;
  }

  // Of the manifest in the current folder, which may be the only file that was copied there.
  std::optional<std::string> project_folder() const {
    const std::optional<std::string> manifest = locate("pyproject.toml");
    return manifest ? std::optional(folder_of(*manifest)) : std::nullopt;
  }

  void read_python(Arguments words) {
    const auto rest = after_word(words, "install");
    const bool is_pip = contains(words.front().str(), "pip") || after_word(words, "pip");
    if (rest && is_pip) install(*rest, words[words.size() - rest->size() - 1], Installer::kPip);
  }

  void install(Arguments words, const Traced& slot, Installer installer) {
    Pin common;
    common.installer = installer;
    common.index_slot = IndexSlot::kOption;
    common.slot = slot;
    common.is_conditional = command_.is_conditional;
    PipInstall install(reading_, common);
    for (const char* name : {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",
                             "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}) {
      if (const Traced* index = shell_.variables.find(name))
        install.add_index(*index, !contains(name, "PIP_EXTRA") && !contains(name, "LINKS"));
    }
    install.add_arguments(words, [&](const std::string& name) {
      const std::optional<std::string> found = locate(name);
      return found || name != "." ? found : project_folder();
    });
    install.finish();
  }

  void read_project_tool(const std::string& program, Arguments words) {
    static const RE2 kExtra("--extras?|-E");
    static const RE2 kPython("--python|-p|pin");
    if (words.empty()) return;
    for (const Traced& python : values_of(words, kPython)) {
      if (!release_of(python.str()).parts.empty()) declaration_.python = release_of(python.str());
      declaration_.has_system_python = false;
    }
    const std::optional<std::string> folder = project_folder();
    if (words.size() > 2 && words[0] == "pip" && (words[1] == "install" || words[1] == "sync")) {
      install(words.subspan(2), words[1], Installer::kUv);
    } else if (folder && words[0] == (program == "uv" ? "sync" : "install")) {
      read_synced_project(reading_, *folder, values_of(words, kExtra),
                          program == "uv" ? Installer::kUv : Installer::kPip);
    } else if (words[0] == "run" && words.size() > 1) {
      read(words.subspan(1));
    }
  }

  void read_conda(Arguments words) {
    static const RE2 kChannel("-c|--channel");
    static const RE2 kFile("-f|--file");
    static const RE2 kTakesValue("-[cnpf]|--(channel|name|prefix|file)");
    if (const auto rest = after_word(words, "channels"); rest && !rest->empty()) {
      spend(shell_.conda_channels.size() * kStepsPerComparison);
      shell_.conda_channels.insert(shell_.conda_channels.begin(), rest->front());
    }
    for (const Traced& name : values_of(words, kFile)) {
      const std::optional<std::string> path =
          contains(name.str(), ".y") ? locate(name.str()) : std::nullopt;
      if (const SourceFile* file = path ? reading_.sources.open(*path) : nullptr)
        read_conda_file(reading_, *file, name.place());
    }
    std::vector<Traced> specs;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i][0] != '-' && !RE2::FullMatch(words[i - 1].str(), kTakesValue))
        specs.push_back(words[i]);
    }
    if (specs.empty()) return;
    if (words.front() == "run")
      return read(words.subspan(std::ranges::find(words, specs.front().str(), &Traced::str) -
                                words.begin()));
    if (words.front() != "install" && words.front() != "create") return;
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
      if (word.str().starts_with("libcudnn") || word.str().starts_with("libnccl"))
        declaration_.apt_pins.push_back({word.before("="), word.after("=")});
    }
    declaration_.check_counts();
  }

  void read_subshell(Arguments words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i][0] == '-' && words[i].str().ends_with('c') && i + 1 < words.size())
        return run_script(reading_, shell_, words[i + 1]);
      const std::optional<std::string> path =
          words[i].str().ends_with(".sh") ? locate(words[i].str()) : std::nullopt;
      const SourceFile* file = path ? reading_.sources.open(*path) : nullptr;
      // A script may call itself, as to get root.
      if (file == nullptr || std::ranges::count(reading_.open_files, *path) > 0) continue;
      const Inclusion inclusion(reading_, *file, words[i].place());
      const Subshell subshell(shell_);
      shell_.variables.others_are_unknown = true;
      return run_script(reading_, shell_, Traced(*file));
    }
  }

  Reading& reading_;
  Declaration& declaration_;
  Shell& shell_;
  const ShellCommand& command_;
};

}  // namespace

void Shell::mount(std::string inside, std::string path) {
  spend(kStepsPerItem + (inside.size() + path.size()) * kStepsPerByte);
  mounts.emplace_back(std::move(inside), std::move(path));
}

Subshell::Subshell(Shell& shell)
    : shell_(shell), folder_(shell.folder), mounts_(shell.mounts.size()) {
  spend(folder_.size());
  variables_ = std::move(shell.variables);
  shell.variables = {{}, variables_.others_are_unknown, &variables_};
}

Subshell::~Subshell() {
  shell_.variables = std::move(variables_);
  shell_.folder = std::move(folder_);
  shell_.mounts.resize(mounts_);
}

void run_script(Reading& reading, Shell& shell, const Traced& script) {
  follow_script(script, shell.variables, [&](const ShellCommand& command) {
    try {
      CommandReader(reading, shell, command).read();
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

}  // namespace kernfit
