// Reads the rows of a table.
//
// Parsing the TOML in data/ would take a fifth of a large check's time, so the build flattens it
// (src/table_compiler) into tokens, each a letter for its kind, its text and a zero byte:
//
//   Rgpu  Tgpus.toml:19  Kname  TTesla T4  Kpci  [  T1eb8  Rgpu ...
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit {

enum class TokenKind : char {
  kRow = 'R',  // the name of the row's array; its file and line follow
  kKey = 'K',
  kText = 'T',  // whole numbers too
  kFlag = 'F',
  kList = '[',  // its items follow
  kOther = '?',
};

// The message starts with the file and line.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Row {
 public:
  struct Token {
    TokenKind kind;
    std::string_view text;
  };

  explicit Row(std::span<const Token> tokens) : tokens_(tokens) {}

  std::optional<std::string> optional_text(std::string_view key) const;
  std::string text(std::string_view key) const;
  std::string text_or_empty(std::string_view key) const { return optional_text(key).value_or(""); }
  std::vector<std::string> list(std::string_view key) const;
  bool flag(std::string_view key, bool otherwise) const;

  // For any type with a static parse().
  template <class Value>
  std::optional<Value> optional_value(std::string_view key) const {
    const std::optional<std::string> written = optional_text(key);
    if (!written) return std::nullopt;
    std::optional<Value> parsed = Value::parse(*written);
    if (!parsed) fail(key, "has the invalid value \"" + *written + "\"");
    return parsed;
  }

  template <class Value>
  Value value(std::string_view key) const {
    std::optional<Value> parsed = optional_value<Value>(key);
    if (!parsed) fail(key, "is missing");
    return *parsed;
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  // Empty if the row lacks the key.
  std::span<const Token> tokens_of(std::string_view key) const;

  std::span<const Token> tokens_;
};

// Hands `read` each row of the named array.
void read_rows(std::string_view flat_table, std::string_view array,
               const std::function<void(const Row&)>& read);

}  // namespace kernfit
