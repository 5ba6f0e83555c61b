// conda, mamba and micromamba.
#include "base/text.h"
#include "subjects/project/syntax/command_reader.h"
#include "subjects/project/syntax/yaml_files.h"

namespace kernfit::subjects {

void CommandReader::read_conda_files(Arguments words, std::vector<Traced>& specs) {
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

void CommandReader::read_conda(Arguments words) {
  static const RE2 kChannel("-c|--channel");
  static const RE2 kTakesValue("-[cnpfr]|--(channel|name|prefix|file|root-prefix|solver)");
  if (const auto rest = after_word(words, "channels"); rest && !rest->empty())
    shell_.conda_channels.insert(shell_.conda_channels.begin(), rest->front());
  for (const Traced& channel : shell_.conda_channels) reading_.budget.charge_text(channel);
  std::vector<Traced> specs;
  std::size_t second = words.size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i][0] == '-' || (i > 0 && RE2::FullMatch(words[i - 1].str(), kTakesValue))) continue;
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

}  // namespace kernfit::subjects
