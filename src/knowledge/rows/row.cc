#include "knowledge/rows/row.h"

#include <algorithm>

#include "base/text.h"

namespace kernfit::inline knowledge {

void Row::take_from(std::string_view& flat_table) {
  tokens_.clear();
  do {
    const std::size_t end = flat_table.find('\0');
    tokens_.push_back({static_cast<TokenKind>(flat_table.front()), flat_table.substr(1, end - 1)});
    flat_table.remove_prefix(end + 1);
  } while (!flat_table.empty() && static_cast<TokenKind>(flat_table.front()) != TokenKind::kRow);
}

int Row::line() const {
  return parse_number(tokens_[2].text).value_or(0);
}

std::vector<std::string_view> Row::keys() const {
  std::vector<std::string_view> names;
  for (const Token& token : tokens_) {
    if (token.kind == TokenKind::kKey) names.push_back(token.text);
  }
  return names;
}

std::span<const Row::Token> Row::tokens_of(std::string_view key) const {
  const auto is_key = [](const Token& token) { return token.kind == TokenKind::kKey; };
  const auto found = std::ranges::find_if(
      tokens_, [&](const Token& token) { return is_key(token) && token.text == key; });
  if (found == tokens_.end()) return {};
  return {found + 1, std::find_if(found + 1, tokens_.end(), is_key)};
}

std::string Row::written(std::string_view key) const {
  std::string all;
  for (const Token& token : tokens_of(key)) all.append(all.empty() ? "" : "\t").append(token.text);
  return all;
}

std::optional<std::string> Row::optional_text(std::string_view key) const {
  const std::span<const Token> value = tokens_of(key);
  if (value.empty()) return std::nullopt;
  if (value.front().kind != TokenKind::kText) fail(key, "must be text in quotes");
  return std::string(value.front().text);
}

std::optional<std::string> Row::text_or_number(std::string_view key) const {
  const std::span<const Token> value = tokens_of(key);
  if (value.empty()) return std::nullopt;
  if (value.front().kind != TokenKind::kText && value.front().kind != TokenKind::kNumber)
    fail(key, "must be text in quotes");
  return std::string(value.front().text);
}

std::string Row::text(std::string_view key) const {
  std::optional<std::string> value = optional_text(key);
  if (!value) fail(key, "is missing");
  if (value->empty()) fail(key, "is empty");
  return std::move(*value);
}

std::vector<std::string> Row::list(std::string_view key) const {
  const std::span<const Token> value = tokens_of(key);
  if (value.empty()) return {};
  if (value.front().kind != TokenKind::kList) fail(key, "must be a list");
  std::vector<std::string> items;
  for (const Token& item : value.subspan(1)) {
    if (item.kind != TokenKind::kText) fail(key, "must list text in quotes");
    if (item.text.empty()) fail(key, "has an empty item");
    items.emplace_back(item.text);
  }
  return items;
}

std::vector<std::string> Row::required_list(std::string_view key) const {
  std::vector<std::string> items = list(key);
  if (items.empty()) fail(key, has(key) ? "is empty" : "is missing");
  return items;
}

bool Row::flag(std::string_view key, bool otherwise) const {
  const std::span<const Token> value = tokens_of(key);
  if (value.empty()) return otherwise;
  if (value.front().kind != TokenKind::kFlag) fail(key, "must be true or false");
  return value.front().text == "true";
}

void Row::fail(std::string_view key, std::string_view problem) const {
  throw TableError(std::string(file()) + ":" + std::to_string(line()) + ": " + std::string(key) +
                   " " + std::string(problem));
}

void Row::refuse(std::string_view excess) const {
  throw TablesTooLarge(std::string(file()) + ":" + std::to_string(line()) +
                       ": the tables are too large: " + std::string(excess));
}

void read_rows(std::string_view flat_table, std::string_view array, const RowReader& read) {
  Row row;
  while (!flat_table.empty()) {
    if (array.empty() || flat_table.substr(1, flat_table.find('\0') - 1) == array) {
      row.take_from(flat_table);
      read(row);
      continue;
    }
    // The letter is rarer than the zero before it.
    std::size_t next = 0;
    do {
      next = flat_table.find(static_cast<char>(TokenKind::kRow), next + 1);
    } while (next != std::string_view::npos && flat_table[next - 1] != '\0');
    flat_table.remove_prefix(std::min(next, flat_table.size()));
  }
}

}  // namespace kernfit::inline knowledge
