#include "subjects/project/syntax/toml_file.h"

#include <algorithm>

#include "model/package.h"

namespace kernfit::subjects {

TomlFile::TomlFile(SourceSpan span, std::string_view text, Budget& budget)
    : span_(span), budget_(budget) {
  // toml++ seeks each table among all those before it.
  const std::uint64_t tables =
      std::ranges::count_if(text, [](char byte) { return byte == '[' || byte == '.'; });
  budget.charge(tables * tables / 2000);
  budget.charge_text(text);
  if (const std::optional<std::size_t> key = find_long_toml_key(text))
    throw SyntaxError(span.file->place(span.begin + *key), "a key of more than 32 parts");
  try {
    table_ = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw SyntaxError(
        span.file->place(offset_of(*span.file, span.begin, error.source().begin.line - 1, 0)),
        span.file->is_private ? "it is not valid TOML" : std::string(error.description()));
  }
}

Traced TomlFile::text(TomlNode node) const {
  budget_.charge_text(node.value_or(std::string_view()));
  if (!node.is_string()) return {};
  const toml::source_position at = node.node()->source().begin;
  return trace(*span_.file, offset_of(*span_.file, span_.begin, at.line - 1, at.column - 1),
               node.as_string()->get());
}

Traced TomlFile::text(const toml::key& key) const {
  budget_.charge_text(key.str());
  const toml::source_position at = key.source().begin;
  return trace(*span_.file, offset_of(*span_.file, span_.begin, at.line - 1, 0), key.str());
}

std::vector<TomlNode> items_of(TomlNode node) {
  std::vector<TomlNode> items;
  if (node && !node.is_array()) items.push_back(node);
  for (std::size_t i = 0; node.is_array() && i < node.as_array()->size(); ++i)
    items.push_back(node[i]);
  return items;
}

std::set<std::string> TomlFile::names(TomlNode node) const {
  std::set<std::string> found;
  for (const auto& [key, value] : entries_of(node)) found.insert(normalise_name(text(key).str()));
  for (const TomlNode item : items_of(node)) {
    if (item.is_string()) found.insert(normalise_name(text(item).str()));
  }
  return found;
}

const toml::table& entries_of(TomlNode node) {
  static const toml::table kNone;
  return node.is_table() ? *node.as_table() : kNone;
}

}  // namespace kernfit::subjects
