#include "remedy/output/outline.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "base/toml.h"
#include "subjects/project/syntax/shell_words.h"

namespace kernfit::remedy {
namespace {

void add_value(const std::string& key, std::string text, Outline& outline) {
  outline.budget.charge_bytes(key.size() + text.size());
  outline.values.insert({key, std::move(text)});
}

void outline_toml(const toml::node& node, const std::string& key, Outline& outline) {
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, value] : *table)
      outline_toml(value, key + "/" + std::string(name.str()), outline);
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) outline_toml(item, key + "/-", outline);
  } else {
    std::ostringstream text;
    if (!node.is_string()) text << toml::node_view(node);
    add_value(key, node.value_or(text.str()), outline);
  }
}

// An alias is followed once, however often it is used.
using SeenNodes = std::set<std::pair<int, bool>>;

void outline_yaml(const YAML::Node& node, const std::string& key, SeenNodes& seen,
                  Outline& outline) {
  if (!node.IsMap() && !node.IsSequence()) return add_value(key, node.Scalar(), outline);
  if (!seen.emplace(node.Mark().pos, node.IsMap()).second) return;
  outline.budget.charge_bytes(key.size());
  for (const auto& entry : node) {
    if (node.IsMap()) outline_yaml(entry.second, key + "/" + entry.first.Scalar(), seen, outline);
    if (!node.IsMap()) outline_yaml(entry, key + "/-", seen, outline);
  }
}

void outline_python(std::string_view text, Outline& outline) {
  char last = '\n';  // outside strings and comments, with '"' for a string
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    char byte = text[at];
    if (byte == '#' || byte == '"' || byte == '\'') {
      // TOML's strings and comments end as Python's do.
      const std::size_t begin = std::exchange(at, end_of_toml_quote(text, at));
      if (byte == '#') continue;
      outline.flaws += static_cast<int>(at >= text.size() || text[at] != byte);
      add_value("", std::string(text.substr(begin, at + 1 - begin)), outline);
      byte = '"';
    }
    if (std::isspace(static_cast<unsigned char>(byte)) != 0) continue;
    depth += static_cast<int>(contains("([{", {&byte, 1})) -
             static_cast<int>(contains(")]}", {&byte, 1}));
    outline.flaws += static_cast<int>((byte == '"' && last == '"') ||
                                      (byte == ',' && contains(",([{", {&last, 1})));
    last = byte;
  }
  outline.flaws += std::abs(depth);
}

// A Dockerfile's RUN ["pip", "install"]. False for any other instruction.
bool outline_exec_form(const std::string& key, const std::string& line, Outline& outline) {
  static const RE2 kExec(R"(\s*\w+\s+(?:--\S+\s+)*(\[.*))");
  std::string list;
  if (!RE2::FullMatch(line, kExec, &list)) return false;
  const nlohmann::json words = nlohmann::json::parse(list, nullptr, false);
  if (!words.is_array() ||
      !std::all_of(words.begin(), words.end(), [](const auto& each) { return each.is_string(); }))
    return false;
  for (const nlohmann::json& word : words) add_value(key + "[]", word.get<std::string>(), outline);
  return true;
}

// Each word as it is written, under the name that its line starts with.
void outline_command(const std::string& line, FileSyntax syntax, Outline& outline) {
  static const RE2 kName(R"(\s*(\w*))");
  std::string key;
  RE2::PartialMatch(line, kName, &key);
  if (syntax == FileSyntax::kDockerfile && outline_exec_form(key, line, outline)) return;
  // A quotation that is left open swallows this space too.
  const std::string text = line + " ";
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t", at)) != std::string::npos;) {
    const std::size_t begin = at;
    if (text[at] == '#') return;
    while (at < text.size() && text[at] != ' ' && text[at] != '\t' && text[at] != ';')
      at = subjects::skip_unit(text, at);
    at = std::max(at, begin + 1);
    outline.flaws += static_cast<int>(at == text.size());
    add_value(key, text.substr(begin, at - begin), outline);
  }
}

void outline_commands(const std::string& text, FileSyntax syntax, Outline& outline) {
  static const RE2 kBacktick(R"((?im)^#\s*escape\s*=\s*`)");
  const bool is_dockerfile = syntax == FileSyntax::kDockerfile;
  const char escape = is_dockerfile && RE2::PartialMatch(text, kBacktick) ? '`' : '\\';
  std::string pending;
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    const bool is_blank = line.empty() || trim(line).starts_with('#');
    if (is_blank && (is_dockerfile || pending.empty())) continue;
    const bool goes_on = line.ends_with(escape);
    pending += line.substr(0, line.size() - (goes_on ? 1 : 0));
    if (!goes_on) outline_command(std::exchange(pending, {}), syntax, outline);
  }
  if (pending.empty()) return;
  ++outline.flaws;
  outline_command(pending, syntax, outline);
}

}  // namespace

std::optional<Outline> outline_of(const subjects::SourceFile& file, FileSyntax syntax) {
  Outline outline;
  outline.budget.charge_text(file.text);
  try {
    if (syntax == FileSyntax::kToml) {
      if (find_long_toml_key(file.text)) return std::nullopt;
      outline_toml(toml::parse(file.text), "", outline);
    } else if (syntax == FileSyntax::kYaml) {
      SeenNodes seen;
      outline_yaml(YAML::Load(file.text), "", seen, outline);
    } else if (syntax == FileSyntax::kPython) {
      outline_python(file.text, outline);
    } else {
      outline_commands(file.text, syntax, outline);
    }
  } catch (const toml::parse_error&) {
    return std::nullopt;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
  return outline;
}

}  // namespace kernfit::remedy
