// Reads the rows of a table.
//
// Parsing the TOML in data/ would take a fifth of a large check's time, so the build flattens it
// (flatten.h) into tokens, each a letter for its kind, its text and a zero byte:
//
//   Rgpu  Tgpus.toml  N19  Kname  TTesla T4  Kpci  [  T1eb8  Rgpu ...
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::inline knowledge {

enum class TokenKind : char {
  kRow = 'R',  // the name of the row's array; its file and line follow
  kKey = 'K',
  kText = 'T',
  kNumber = 'N',  // a whole one
  kFlag = 'F',
  kList = '[',  // its items follow
  kOther = '?',
};

// Each line of the message starts with a file, and mostly with a line of it.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Unlike other table errors, which are gathered, this one stops the reading at once.
class TablesTooLarge : public TableError {
 public:
  using TableError::TableError;
};

class Row {
 public:
  // Takes the first row off a flat table, which must outlive this.
  void take_from(std::string_view& flat_table);

  std::string_view array() const { return tokens_[0].text; }
  std::string_view file() const { return tokens_[1].text; }
  int line() const;
  std::vector<std::string_view> keys() const;
  bool has(std::string_view key) const { return !tokens_of(key).empty(); }
  // The value or its items, whatever their type.
  std::string written(std::string_view key) const;

  std::optional<std::string> optional_text(std::string_view key) const;
  // Never empty.
  std::string text(std::string_view key) const;
  std::string text_or_empty(std::string_view key) const { return optional_text(key).value_or(""); }
  std::vector<std::string> list(std::string_view key) const;
  std::vector<std::string> required_list(std::string_view key) const;
  bool flag(std::string_view key, bool otherwise) const;

  // For any type with a static parse().
  template <class Value>
  std::optional<Value> optional_value(std::string_view key) const {
    const std::optional<std::string> scalar = text_or_number(key);
    return scalar ? std::optional(parsed<Value>(key, *scalar)) : std::nullopt;
  }

  template <class Value>
  Value value(std::string_view key) const {
    const std::optional<std::string> scalar = text_or_number(key);
    if (!scalar) fail(key, "is missing");
    return parsed<Value>(key, *scalar);
  }

  // `text` is the key's value, or an item of it.
  template <class Value>
  Value parsed(std::string_view key, const std::string& text) const {
    std::optional<Value> result = Value::parse(text);
    if (!result) fail(key, "has the invalid value \"" + text + "\"");
    return *result;
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;
  // For the row at which the tables pass a limit.
  [[noreturn]] void refuse(std::string_view excess) const;

 private:
  struct Token {
    TokenKind kind;
    std::string_view text;
  };

  // Empty if the row lacks the key.
  std::span<const Token> tokens_of(std::string_view key) const;
  std::optional<std::string> text_or_number(std::string_view key) const;

  std::vector<Token> tokens_;
};

using RowReader = std::function<void(const Row&)>;

// Hands `read` each row of the named array, or of all if the name is empty.
void read_rows(std::string_view flat_table, std::string_view array, const RowReader& read);

}  // namespace kernfit::inline knowledge
