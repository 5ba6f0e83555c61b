#include "knowledge/written_fix.h"

#include <array>

#include "base/text.h"

namespace kernfit::inline knowledge {
namespace {

// A line that starts with one of these is a command for the environment, which `fix` offers to run.
// Any other line, such as a compiler's flag, is only shown.
constexpr auto kCommandStarts = std::to_array<std::string_view>(
    {"uv pip install ", "uv pip uninstall ", "pip install ", "pip uninstall ", "conda install ",
     "conda remove ", "conda uninstall ", "apt-get install ", "apt-get remove ", "export LD_",
     "export CUDA_", "unset LD_", "unset CUDA_"});

std::optional<Command> read_command(std::string_view line) {
  const bool sets_variables = line.find('=') < line.find(' ');
  for (const std::string_view start : kCommandStarts) {
    const std::size_t at = line.find(start);
    if (at == std::string_view::npos || (at > 0 && !sets_variables)) continue;
    const std::string_view program = start.substr(0, start.rfind(' '));
    const std::vector<std::string_view> words = split(program, ' ');
    return Command{{words.begin(), words.end()},
                   std::string(line.substr(0, at)),
                   std::string(line.substr(at + program.size()))};
  }
  return std::nullopt;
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
