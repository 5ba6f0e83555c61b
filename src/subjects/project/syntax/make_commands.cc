// make, with the variables that choose its architectures.
#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/command_reader.h"

namespace kernfit::subjects {

const SourceFile* CommandReader::open_makefile(Arguments words) const {
  static const RE2 kFolder("-C|--directory");
  static const RE2 kFile("-f|--(make)?file");
  std::string folder;
  for (const Traced& each : values_of(words, kFolder)) folder = resolve_path(folder, each.str());
  const std::vector<Traced> named = values_of(words, kFile);
  for (const std::string& name :
       named.empty() ? Texts{"GNUmakefile", "makefile", "Makefile"} : Texts{named.front().str()}) {
    if (const auto path = locate(resolve_path(folder, name))) return reading_.open(*path);
  }
  return nullptr;
}

void CommandReader::read_make(Arguments words) {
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

void CommandReader::note_unfollowed_architectures(const MakeVariables& given) {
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

}  // namespace kernfit::subjects
