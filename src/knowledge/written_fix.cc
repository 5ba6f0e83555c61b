#include "knowledge/written_fix.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace kernfit::inline knowledge {
namespace {

// A line that installs, removes or sets something is a command for the environment, which `fix`
// offers to run. Any other line, such as a compiler's flag, is only shown.
std::optional<Command> read_command(std::string_view line) {
  static const RE2 kCommand(
      R"(((?:\w+=(?:'[^']*'|\S*) )*)(?:(uv pip \w+|(?:pip|conda|apt-get) (?:install|uninstall|remove))( .*))"
      R"(|(export|unset)( (?:LD|CUDA)_.*)))");
  std::array<std::string, 5> parts;
  auto& [variables, installer, arguments, builtin, setting] = parts;
  if (!RE2::FullMatch(std::string(line), kCommand, &variables, &installer, &arguments, &builtin,
                      &setting))
    return std::nullopt;
  const std::vector<std::string_view> words = split(installer.empty() ? builtin : installer, ' ');
  return Command{{words.begin(), words.end()}, variables, arguments + setting};
}

}  // namespace

Plan read_written_fix(std::string_view text) {
  if (text.empty()) return {};
  Manual step{std::string(text)};
  if (const std::size_t colon = text.find(":\n");
      colon != std::string_view::npos && colon > 0 && colon + 2 < text.size())
    step = {std::string(text.substr(0, colon)), std::string(text.substr(colon + 2))};
  const std::string joined = replace_all(text, " \\\n   ", "");
  for (const std::string_view line : split(joined, '\n')) {
    if (std::optional<Command> command = read_command(line))
      step.commands.push_back(std::move(*command));
  }
  return plan_of(std::move(step));
}

}  // namespace kernfit::inline knowledge
