#include "subjects/project/syntax/docker_instructions.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "subjects/project/syntax/shell_words.h"

namespace kernfit::subjects {
namespace {

std::size_t end_of_docker_word(std::string_view text, std::size_t at) {
  while (at < text.size() && text[at] != ' ' && text[at] != '\t') at = skip_unit(text, at);
  return at;
}

std::size_t next_docker_word(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(" \t", at), text.size());
}

// Only a whole word opens one, so "print(1<<n)" does not. Spaces may follow the "<<".
std::vector<HereDocument> documents_opened_by(const std::string& text, Budget& budget) {
  static const RE2 kOpening(R"(\d*<<-?)");
  static const RE2 kWord(R"(\d*<<-?\s*([^<]+))", RE2::Latin1);
  std::vector<HereDocument> documents;
  if (!contains(text, "<<")) return documents;
  for (std::size_t at = 0, end = 0; at < text.size(); at = next_docker_word(text, end)) {
    budget.charge(1);
    end = end_of_docker_word(text, at);
    if (RE2::FullMatch(text.substr(at, end - at), kOpening))
      end = end_of_docker_word(text, next_docker_word(text, end));
    std::string name;
    if (!RE2::FullMatch(text.substr(at, end - at), kWord, &name)) continue;
    const bool is_quoted = std::erase(name, '"') + std::erase(name, '\'') > 0;
    std::erase(name, '\\');
    documents.push_back({name, {}, !is_quoted, at, end});
  }
  return documents;
}

DockerInstruction instruction_of(const Traced& text, Budget& budget) {
  static const RE2 kNames(
      "from|arg|env|run|copy|add|workdir|cmd|entrypoint|label|maintainer|expose|volume|user|shell|"
      "onbuild|stopsignal|healthcheck");
  static const RE2 kTakesDocuments("run|copy|add|onbuild");
  const std::string& all = text.str();
  std::size_t at = std::min(all.find_first_of(" \t"), all.size());
  DockerInstruction instruction{to_lower(all.substr(0, at)), {}, {}, {}, text.place()};
  if (!RE2::FullMatch(instruction.name, kNames))
    throw SyntaxError(instruction.place, "this line starts with no instruction");
  for (at = next_docker_word(all, at); all.compare(at, 2, "--") == 0;) {
    budget.charge(1);
    const std::size_t end = end_of_docker_word(all, at);
    instruction.flags.push_back(text.sub(at, end - at));
    at = next_docker_word(all, end);
  }
  instruction.rest = text.sub(at);
  if (RE2::FullMatch(instruction.name, kTakesDocuments))
    instruction.documents = documents_opened_by(instruction.rest.str(), budget);
  return instruction;
}

// Fills its documents from the lines after the line `at`, which is moved to the last of them.
void fill_documents(DockerInstruction& instruction, const Traced& whole,
                    const std::vector<std::string_view>& lines, std::size_t& at) {
  for (HereDocument& document : instruction.documents) {
    const std::string& rest = instruction.rest.str();
    const bool drops_tabs = rest[rest.find('<', document.begin) + 2] == '-';
    while (true) {
      if (++at == lines.size())
        throw SyntaxError(instruction.place, "no line ends this here-document");
      std::string_view line = lines[at].substr(0, lines[at].find_last_not_of('\r') + 1);
      if (drops_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
      if (line == document.name) break;
      (document.text += whole.sub(line)) += Traced("\n");
    }
  }
}

}  // namespace

std::vector<DockerInstruction> split_instructions(const SourceFile& file, Budget& budget) {
  // A directive counts only above all other lines.
  static const RE2 kBacktick(R"((?i)^(#[ \t]*\w+[ \t]*=.*\n)*#[ \t]*escape[ \t]*=[ \t]*`)");
  const char escape = RE2::PartialMatch(file.text, kBacktick) ? '`' : '\\';
  const Traced whole(file);
  const std::vector<std::string_view> lines = split(whole.str(), '\n');
  std::vector<DockerInstruction> instructions;
  Traced pending;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i].substr(0, lines[i].find_last_not_of(" \t\r") + 1);
    const bool is_blank = line.empty() || trim(line).starts_with('#');
    const bool goes_on = is_blank || line.ends_with(escape);
    if (!is_blank) pending += whole.sub(line.substr(0, line.size() - (goes_on ? 1 : 0)));
    if ((goes_on && i + 1 < lines.size()) || pending.trimmed().empty()) continue;
    instructions.push_back(instruction_of(std::exchange(pending, {}).trimmed(), budget));
    fill_documents(instructions.back(), whole, lines, i);
  }
  return instructions;
}

Traced without_json(const Traced& text) {
  if (text[0] != '[' || text.sub(1).trimmed()[0] != '"') return text;
  Traced words;
  for (std::size_t at = 0; at < text.size(); at = skip_unit(text.str(), at)) {
    if (text[at] == '"') (words += text.sub(at, skip_unit(text.str(), at) - at)) += Traced(" ");
  }
  return words;
}

}  // namespace kernfit::subjects
