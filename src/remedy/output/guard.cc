#include "remedy/output/guard.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include "base/text.h"
#include "remedy/output/outline.h"

namespace kernfit::remedy {
namespace {

using Tokens = std::vector<std::string_view>;
using TokenSet = std::set<std::string_view>;

bool is_in_token(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || code > 127 || byte == '_' || byte == '.' || byte == '+' ||
         byte == '-';
}

// Names, versions and the shell's operators. Quotes, commas and dashes come and go with an item.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length =
        std::ranges::find_if_not(text.substr(at), is_in_token) - text.substr(at).begin();
    const std::string_view token = text.substr(at, std::max<std::size_t>(length, 1));
    if (length > 0 ? token != "-" : contains("&|#<>", token)) {
      tokens.push_back(token);
    }
    at += token.size();
  }
  return tokens;
}

bool is_one_word(const std::string& text) {
  return text.find_first_of(" \t\n") == std::string::npos;
}

// A value of several words is itself a command or a list, so the comparison of words checks it.
bool may_change(const Outline::Value& value, const TokenSet& named) {
  const auto has_named = [&](const std::string& text) {
    return std::ranges::any_of(tokens_of(text),
                               [&](std::string_view each) { return named.contains(each); });
  };
  return !is_one_word(value.text) || tokens_of(value.text).empty() || has_named(value.text) ||
         has_named(std::string(file_name(value.key)));
}

bool keeps_values(const Outline& before, Outline after, FileSyntax syntax, const TokenSet& named) {
  std::set<std::string_view> keys;
  for (const Outline::Value& value : before.values) keys.insert(value.key);
  // No fix has a reason to add a key to YAML, or an instruction to a Dockerfile.
  const bool has_fixed_keys = syntax == FileSyntax::kYaml || syntax == FileSyntax::kDockerfile;
  const auto is_new = [&](const Outline::Value& each) { return !keys.contains(each.key); };
  if (has_fixed_keys && std::ranges::any_of(after.values, is_new)) return false;
  for (const Outline::Value& value : before.values) {
    const auto found = after.values.find(value);
    if (found != after.values.end()) {
      after.values.erase(found);
    } else if (!may_change(value, named)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string find_loss(const subjects::SourceFile& before, const subjects::SourceFile& after,
                      FileSyntax syntax, std::span<const subjects::SourceSpan> named) {
  std::string is_named(before.text.size(), '\0');
  for (const subjects::SourceSpan& span : named) {
    if (span.file == &before) std::fill_n(&is_named[span.begin], span.text().size(), '\1');
  }
  TokenSet named_tokens;
  const Tokens kept = tokens_of(after.text);
  auto next = kept.begin();
  for (const std::string_view token : tokens_of(before.text)) {
    const std::size_t at = token.data() - before.text.data();
    if (contains(std::string_view(is_named).substr(at, token.size()), "\1")) {
      named_tokens.insert(token);
      continue;
    }
    next = std::find(next, kept.end(), token);
    if (next == kept.end())
      return "the edit would change more of " + before.shown + " than the fix is about";
    ++next;
  }

  const std::optional<Outline> old = outline_of(before, syntax);
  std::optional<Outline> fresh = outline_of(after, syntax);
  if (!old || !fresh || fresh->flaws > old->flaws)
    return before.shown + " would not parse after the edit";
  return keeps_values(*old, std::move(*fresh), syntax, named_tokens)
             ? ""
             : "the edit would change how the rest of " + before.shown + " is read";
}

}  // namespace kernfit::remedy
