#include "subjects/project/syntax/toml_file.h"

#include <algorithm>

namespace kernfit::subjects {
namespace {

// toml++ seeks each table among all those before it.
void check_toml_size(SourceSpan span) {
  const std::string_view text = span.text();
  const std::uint64_t tables =
      std::ranges::count_if(text, [](char byte) { return byte == '[' || byte == '.'; });
  spend(text.size() * 2 * kStepsPerMatchedByte + tables * tables / 4);
  if (const std::optional<std::size_t> key = find_long_toml_key(text))
    throw SyntaxError(span.file->place(span.begin + *key), "a key of more than 32 parts");
}

}  // namespace

TomlFile::TomlFile(SourceSpan span) : span_(span) {
  check_toml_size(span);
  try {
    table_ = toml::parse(span.text());
  } catch (const toml::parse_error& error) {
    throw SyntaxError(
        span.file->place(offset_of(*span.file, span.begin, error.source().begin.line - 1, 0)),
        span.file->is_private ? "it is not valid TOML" : std::string(error.description()));
  }
}

Traced TomlFile::text(toml::node_view<const toml::node> node) const {
  spend(kStepsPerItem);
  if (!node.is_string()) return {};
  const toml::source_position at = node.node()->source().begin;
  return trace(*span_.file, offset_of(*span_.file, span_.begin, at.line - 1, at.column - 1),
               node.as_string()->get());
}

Traced TomlFile::text(const toml::key& key) const {
  const toml::source_position at = key.source().begin;
  return trace(*span_.file, offset_of(*span_.file, span_.begin, at.line - 1, 0), key.str());
}

std::vector<toml::node_view<const toml::node>> items_of(toml::node_view<const toml::node> node) {
  std::vector<toml::node_view<const toml::node>> items;
  if (node && !node.is_array()) items.push_back(node);
  for (std::size_t i = 0; node.is_array() && i < node.as_array()->size(); ++i)
    items.push_back(node[i]);
  spend(kStepsPerItem + items.size() * kStepsPerComparison);
  return items;
}

}  // namespace kernfit::subjects
