#include "readers/bounded_toml.h"

#include "files/bytes.h"
#include "model/text.h"

namespace kernfit {
namespace {

// The position of the last quote of the string that starts at `at`.
std::size_t end_of_toml_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view mark = text.substr(at, text.substr(at).starts_with(triple) ? 3 : 1);
  for (at += mark.size(); at < text.size() && !text.substr(at).starts_with(mark); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  // A long string may end in quotes of its own.
  return mark.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
}

// toml++ limits the nesting of values, but recurses without a limit for the parts of a key.
void require_short_keys(std::string_view text) {
  constexpr int kMostKeyParts = 32;
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_toml_string(text, at);
    } else if (text[at] == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (contains("=,\n", text.substr(at, 1))) {
      parts = 1;
    } else if (text[at] == '.' && ++parts > kMostKeyParts) {
      throw ReadError("too large: it is nested too deeply, with a key of over 32 parts");
    }
  }
}

}  // namespace

toml::table parse_bounded_toml(std::string_view text) {
  if (text.size() > kMiB) throw ReadError("too large: it is over 1 MiB");
  require_short_keys(text);
  return toml::parse(text);
}

}  // namespace kernfit
