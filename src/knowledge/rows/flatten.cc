#include "knowledge/rows/flatten.h"

#include <algorithm>

#include "base/text.h"
#include "base/toml.h"

namespace kernfit::inline knowledge {
namespace {

constexpr int kFormatVersion = 2;
constexpr std::size_t kLongestTableText = 2000;
constexpr std::size_t kLongestTableList = 500;

// toml++ recurses once for each part of a dotted key, and is quadratic in the tables at the top.
// Gives the offset at which the text passes a limit, and which; the latter is empty if none.
std::pair<std::size_t, std::string_view> find_excess(std::string_view text) {
  int depth = 0;
  int dots = 0;
  int entries = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'' || letter == '#') at = end_of_toml_quote(text, at);
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (depth > 8) return {at, "nested too deeply: over 8 levels"};
    if (letter == '.' && ++dots > 1000)
      return {at, "over 1000 dots outside quotes: keys nest too deeply, or versions lack quotes"};
    const bool is_entry = letter == '=' || letter == '{' || (letter == '[' && depth == 1);
    if (is_entry && ++entries > 100'000) return {at, "too large: over 100000 keys and rows"};
  }
  return {};
}

void add_token(std::string& flat, TokenKind kind, std::string_view text) {
  flat += static_cast<char>(kind);
  flat += text;
  flat += '\0';
}

// Empty if it is fine.
std::string fault_of_text(std::string_view text) {
  if (text.size() > kLongestTableText)
    return "is too long: over " + counted(kLongestTableText, "byte");
  const auto is_control = [](unsigned char byte) {
    return (byte < ' ' && byte != '\n') || byte == 0x7f;
  };
  return std::ranges::any_of(text, is_control)
             ? "holds a control character; write a backslash within 'single quotes'"
             : "";
}

// Gives what is wrong with the value, if anything.
std::string add_value(std::string& flat, const toml::node& value) {
  if (const toml::array* items = value.as_array()) {
    if (items->size() > kLongestTableList)
      return "is too long: over " + counted(kLongestTableList, "item");
    add_token(flat, TokenKind::kList, "");
    for (const toml::node& item : *items) {
      if (std::string fault = add_value(flat, item); !fault.empty()) return fault;
    }
  } else if (value.is_string()) {
    add_token(flat, TokenKind::kText, value.as_string()->get());
    return fault_of_text(value.as_string()->get());
  } else if (value.is_integer()) {
    add_token(flat, TokenKind::kNumber, std::to_string(value.as_integer()->get()));
  } else if (value.is_boolean()) {
    add_token(flat, TokenKind::kFlag, value.as_boolean()->get() ? "true" : "false");
  } else {
    add_token(flat, TokenKind::kOther, "");
  }
  return "";
}

int line_of(const toml::node& node) {
  return static_cast<int>(node.source().begin.line);
}

class Flattener {
 public:
  Flattener(std::string_view file, const toml::table& document, SourceRule rule, Problems& problems)
      : file_(file), document_(document), rule_(rule), problems_(problems) {}

  std::string flatten() {
    if (const toml::node* version = document_.get("version")) check_version(*version);
    for (const auto& [name, value] : document_) {
      if (name == "version" || (name == "sources" && value.is_table())) continue;
      if (!value.is_array() || !fault_of_text(name).empty()) {
        problems_.add(file_, line_of(value),
                      shortened(name) + " is no array of rows: start each row with [[its name]]");
        continue;
      }
      for (const toml::node& row : *value.as_array()) {
        if (!add_row(name, row)) break;
      }
    }
    return std::move(flat_);
  }

 private:
  static std::string shortened(std::string_view key) {
    return std::string(key.substr(0, std::min<std::size_t>(key.find('\0'), 60)));
  }

  void check_version(const toml::node& node) {
    const std::int64_t version = node.is_integer() ? node.as_integer()->get() : 0;
    if (version < 1) problems_.add(file_, line_of(node), "version must be a whole number from 1");
    if (version <= kFormatVersion) return;
    throw TableError(std::string(file_) + ":" + std::to_string(line_of(node)) + ": version " +
                     std::to_string(version) + " is for a newer kernfit; this one reads version " +
                     std::to_string(kFormatVersion));
  }

  std::string fault_of_sources(const toml::table& row) const {
    const bool is_required = rule_ == SourceRule::kRequired;
    if (!row.contains("source")) return is_required ? "source is missing" : "";
    const toml::array* sources = row["source"].as_array();
    if (sources == nullptr || !sources->is_homogeneous(toml::node_type::string))
      return "source must list text in quotes";
    for (const toml::node& source : *sources) {
      const std::string& key = source.as_string()->get();
      if (is_required && !document_["sources"][key])
        return "source names \"" + key + "\", which [sources] lacks";
    }
    return "";
  }

  // False if the array does not hold rows.
  bool add_row(std::string_view array, const toml::node& row) {
    if (!row.is_table()) {
      problems_.add(file_, line_of(row), shortened(array) + " must list rows: { key = value }");
      return false;
    }
    const std::size_t start = flat_.size();
    add_token(flat_, TokenKind::kRow, shortened(array));
    add_token(flat_, TokenKind::kText, file_);
    add_token(flat_, TokenKind::kNumber, std::to_string(line_of(row)));
    std::string fault = fault_of_sources(*row.as_table());
    for (const auto& [key, value] : *row.as_table()) {
      if (key == "source" || !fault.empty()) continue;
      add_token(flat_, TokenKind::kKey, shortened(key));
      fault = fault_of_text(key).empty() ? add_value(flat_, value) : "is no key";
      if (!fault.empty()) fault.insert(0, shortened(key) + " ");
    }
    if (!fault.empty()) {
      problems_.add(file_, line_of(row), fault);
      flat_.resize(start);
    }
    return true;
  }

  std::string_view file_;
  const toml::table& document_;
  SourceRule rule_;
  Problems& problems_;
  std::string flat_;
};

}  // namespace

std::string flatten_table(std::string_view file, std::string_view toml_text, SourceRule rule,
                          Problems& problems) {
  if (const auto [offset, excess] = find_excess(toml_text); !excess.empty()) {
    const auto line = std::ranges::count(toml_text.substr(0, offset), '\n') + 1;
    problems.add(file, static_cast<int>(line), excess);
    return "";
  }
  try {
    const toml::table document = toml::parse(toml_text);
    return Flattener(file, document, rule, problems).flatten();
  } catch (const toml::parse_error& error) {
    problems.add(file, static_cast<int>(error.source().begin.line), error.description());
    return "";
  }
}

}  // namespace kernfit::inline knowledge
