#include "subjects/project/syntax/made_files.h"

#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/commands.h"
#include "subjects/project/syntax/own_clone.h"

namespace kernfit::subjects {
namespace {

// An option with its value, which take one word or two.
struct ValuedOption {
  Traced value;
  std::size_t length = 0;
};

ValuedOption option_at(std::span<const Traced> words, std::size_t at, const RE2& names) {
  if (!RE2::FullMatch(words[at].before("=").str(), names)) return {};
  if (contains(words[at].str(), "=")) return {words[at].after("="), 1};
  return at + 1 < words.size() ? ValuedOption{words[at + 1], 2} : ValuedOption();
}

// The place of the word after "pip" that says what to do, or 0.
std::size_t pip_verb_in(std::span<const Traced> words) {
  static const RE2 kPip(R"((.*/)?pip[\d.]*)");
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (!RE2::FullMatch(words[i].str(), kPip)) continue;
    while (i + 2 < words.size() && words[i + 1][0] == '-') ++i;
    return i + 1;
  }
  return 0;
}

void note_environments(std::span<const Traced> words, Shell& shell, Budget& budget) {
  static const RE2 kTool(
      R"((.*/)?((pip|python)[\d.]*|uv|poetry|pdm|pipenv|pixi|virtualenv|conda|(micro)?mamba))");
  static const RE2 kFolder("-[ptr]|--(prefix|root-prefix|target|root)");
  static const RE2 kSyncs("(.*/)?(uv sync|(poetry|pdm|pipenv|pixi) (install|sync))");
  if (words.size() < 2 || !RE2::FullMatch(words[0].str(), kTool)) return;
  const auto add = [&](const std::string& name) {
    budget.charge_bytes(shell.folder.size() + name.size());
    shell.made.environments.insert(resolve_path(shell.folder, name));
  };
  if (RE2::FullMatch(words[0].str() + " " + words[1].str(), kSyncs)) add(".venv");
  bool makes_one = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (makes_one && words[i][0] != '-') add(words[i].str());
    makes_one = makes_one || words[i] == "venv" || words[i].str().ends_with("virtualenv");
    const ValuedOption folder = option_at(words, i, kFolder);
    if (folder.length > 0 && !contains(file_name(folder.value.str()), ".t"))
      add(folder.value.str());
  }
  for (const char* name : {"VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "MAMBA_ROOT_PREFIX",
                           "POETRY_VIRTUALENVS_PATH", "PYTHONUSERBASE"}) {
    if (const Traced* value = shell.variables.find(name)) add(value->str());
  }
}

void note_wheel_build(const ShellCommand& command, std::size_t verb, Shell& shell, Budget& budget) {
  static const RE2 kFolder("-[wd]|--(wheel-dir|dest)");
  WheelBuild build{nullptr, {{}, command.assignments, command.is_conditional}};
  std::string folder = shell.folder;
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const Traced& word = command.words[i];
    if (const ValuedOption option = option_at(command.words, i, kFolder); option.length > 0) {
      folder = resolve_path(shell.folder, option.value.str());
      i += option.length - 1;
    } else if (word != "--no-deps") {  // the install that takes the wheels gets their needs
      build.install.words.push_back(i == verb ? Traced("install") : word);
    }
  }
  Shell saved = shell;
  saved.made.wheels.clear();
  saved.variables.outer = nullptr;
  for (const Variables* scope = shell.variables.outer; scope != nullptr; scope = scope->outer)
    saved.variables.values.insert(scope->values.begin(), scope->values.end());
  budget.charge_bytes(bytes_of(saved) + bytes_of(shell));
  build.shell = std::make_shared<const Shell>(std::move(saved));
  shell.made.wheels.emplace(folder, std::move(build));
}

// The lines of a list of requirements, as arguments.
void append_listed(const Traced& list, std::vector<Traced>& words, Budget& budget) {
  budget.charge_text(list);
  for (const Traced& each : list.split("\n")) {
    const Traced line = each.before(" #").before("\\").trimmed();
    if (line.empty() || line[0] == '#' || line.str().starts_with("--hash")) continue;
    for (const Traced& word : line[0] == '-' ? line.split(" \t") : std::vector{line.before(" --")})
      words.push_back(word);
  }
}

// `wheel_folders` gets those that it takes wheels from.
ShellCommand without_made_files(const ShellCommand& command, std::size_t verb, const Shell& shell,
                                std::set<std::string>& wheel_folders, Budget& budget) {
  static const RE2 kList("-r|--requirements?");
  static const RE2 kLinks("-f|--find-links");
  const auto path_of = [&](const Traced& name) {
    budget.charge_bytes(shell.folder.size());
    return resolve_path(shell.folder, name == "-" ? "/dev/stdin" : name.str());
  };
  ShellCommand plain{{}, command.assignments, command.is_conditional};
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const Traced& word = command.words[i];
    const ValuedOption list = option_at(command.words, i, kList);
    const ValuedOption links = option_at(command.words, i, kLinks);
    const bool is_wheel = i > verb && (word.str().ends_with('*') || word.str().ends_with(".whl"));
    const std::string folder = is_wheel ? folder_of(path_of(word)) : path_of(links.value);
    if (list.length > 0 && shell.made.texts.contains(path_of(list.value))) {
      append_listed(shell.made.texts.at(path_of(list.value)), plain.words, budget);
      i += list.length - 1;
    } else if ((is_wheel || links.length > 0) && shell.made.wheels.contains(folder)) {
      wheel_folders.insert(folder);
      i += is_wheel ? 0 : links.length - 1;
    } else {
      plain.words.push_back(word);
    }
  }
  if (!wheel_folders.empty())
    std::erase_if(plain.words, [](const Traced& word) { return word == "--no-index"; });
  return plain;
}

}  // namespace

std::size_t bytes_of(const Shell& shell) {
  std::size_t sum = sizeof(Shell) + shell.folder.size() + shell.last_sync.size();
  const auto add = [&](std::size_t bytes) { sum += 2 * sizeof(std::string) + bytes; };
  for (const auto& [inside, path] : shell.mounts) add(inside.size() + path.size());
  for (const auto* texts : {&shell.variables.values, &shell.pip_settings, &shell.made.texts}) {
    for (const auto& [name, value] : *texts) add(name.size() + value.bytes());
  }
  for (const Traced& channel : shell.conda_channels) add(channel.bytes());
  for (const std::string& folder : shell.made.environments) add(folder.size());
  for (const auto& [folder, build] : shell.made.wheels) {
    for (const Traced& word : build.install.words) add(folder.size() + word.bytes());
    for (const auto& [name, value] : build.install.assignments) add(name.size() + value.bytes());
  }
  return sum;
}

void follow_made_files(Reading& reading, Shell& shell, const ShellCommand& command,
                       const std::function<void(Shell&, const ShellCommand&)>& read) {
  const std::vector<Traced>& words = command.words;
  if (reading.declaration.kind != DeclarationKind::kDockerfile || words.empty())
    return read(shell, command);
  note_environments(words, shell, reading.budget);
  if (const std::optional<std::string> clone = find_own_clone(reading, words)) {
    shell.made.clones.push_back(resolve_path(shell.folder, *clone));
    shell.mounts.emplace_back(shell.made.clones.back(), "");
  }
  const std::size_t verb = pip_verb_in(words);
  if (verb > 0 && (words[verb] == "wheel" || words[verb] == "download"))
    return note_wheel_build(command, verb, shell, reading.budget);
  if (verb == 0 || words[verb] != "install") return read(shell, command);
  std::set<std::string> wheel_folders;
  const ShellCommand rest = without_made_files(command, verb, shell, wheel_folders, reading.budget);
  for (const std::string& folder : wheel_folders) {
    for (auto [each, end] = shell.made.wheels.equal_range(folder); each != end; ++each) {
      const WheelBuild& build = each->second;
      reading.budget.charge_bytes(bytes_of(*build.shell));
      for (const Traced& word : build.install.words) reading.budget.charge_text(word);
      Shell theirs = *build.shell;
      follow_made_files(reading, theirs, build.install, read);
    }
  }
  read(shell, rest);
}

}  // namespace kernfit::subjects
