// A secret is known in one of four ways:
//
//   by its name     DB_PASS=x, "api_key": "x", --token x
//   by its place    https://user:x@host/t/x/?sig=x, sshpass -p x, Authorization: Token x
//   by its shape    ghp_..., a private key's block
//   by its value    it was in kernfit's own variables or command line, under such a name
#include "base/secrets/secrets.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/re2_text.h"
#include "base/secrets/secret_search.h"
#include "base/secrets/secret_words.h"
#include "base/text.h"

namespace kernfit::inline base {
namespace {

constexpr std::size_t kMostSought = 64;

SecretValues& remembered_secrets() {
  static SecretValues secrets;
  return secrets;
}

// A login has the form user:password. Any other secret is given whole.
std::string_view password_in(std::string_view secret) {
  return secret.substr(secret.find(':') + 1);
}

void find_again(std::string_view text, std::string_view secret, SecretSpans& spans) {
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string_view::npos;) {
    spans.push_back({at, at + secret.size()});
    at += secret.size();
  }
}

// A secret that is announced once may recur with nothing to mark it.
void find_recurring(std::string_view text, SecretSpans& spans) {
  std::set<std::string_view> secrets;
  for (const SecretSpan& span : spans) {
    const std::string_view whole = text.substr(span.begin, span.end - span.begin);
    for (const std::string_view secret : {whole, password_in(whole)}) {
      if (secrets.size() < kMostSought && (looks_random(secret) || is_opaque(secret)))
        secrets.insert(secret);
    }
  }
  for (const std::string_view secret : secrets) find_again(text, secret, spans);
  // A password such as "postgres" would take that word out of every path and sentence.
  constexpr std::size_t kShortestUnique = 8;
  for (const std::string& secret : remembered_secrets()) {
    if (secret.size() >= kShortestUnique && looks_made_up(secret)) find_again(text, secret, spans);
  }
}

bool is_whole_word(std::string_view text, SecretSpan span) {
  const auto continues = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  return !continues(span.begin - 1) && !continues(span.end);
}

}  // namespace

std::vector<SecretSpan> find_secrets(std::string_view text) {
  SecretSpans spans;
  const std::string lower = to_lower(text);
  find_secrets_by_name(text, lower, spans);
  find_secrets_by_pattern(text, lower, spans);
  find_recurring(text, spans);
  return spans;
}

SecretValues secret_values_in(std::string_view text) {
  constexpr std::size_t kMostValues = 1000;
  SecretValues values;
  for (const SecretSpan& span : find_secrets(text)) {
    if (values.size() >= kMostValues) break;
    const std::string_view whole = text.substr(span.begin, span.end - span.begin);
    values.emplace(whole);
    values.emplace(password_in(whole));
  }
  return values;
}

std::vector<SecretSpan> find_secrets_in_log(std::string_view text, const SecretValues& values) {
  constexpr std::size_t kShortest = 4;
  SecretSpans spans = find_secrets(text);
  SecretValues secrets = secret_values_in(text);
  secrets.insert(values.begin(), values.end());
  secrets.insert(remembered_secrets().begin(), remembered_secrets().end());
  SecretSpans again;
  for (const std::string& secret : secrets) {
    if (secret.size() >= kShortest) find_again(text, secret, again);
  }
  std::erase_if(again, [&](SecretSpan span) { return !is_whole_word(text, span); });
  spans.insert(spans.end(), again.begin(), again.end());
  return spans;
}

std::vector<SecretSpan> find_likely_secrets(std::string_view text) {
  // A digest or a version, which is passed over; a setting's value; or any other word.
  static const RE2 kWord(
      R"((?i:commit|sha\d*|hash|rev|ref|checksum|digest|md5|tag|version|branch)\w*["']? ?[=:] ?["']?[\w.:+-]+)"
      R"(|(?:[@/]|checkout |--hard )[0-9a-f]{7,}\b|\d+\.\d[\w.+=-]*)"
      R"(|[=:] *["']?([A-Za-z0-9][\w+-]*)(?:$|[\s"',}=])|(\w{8}(?:-\w{4}){3}-\w{12}|\w+))",
      RE2::Latin1);
  SecretSpans spans = find_secrets(text);
  re2::StringPiece rest = piece_of(text);
  re2::StringPiece value;
  re2::StringPiece other;
  while (RE2::FindAndConsume(&rest, kWord, &value, &other)) {
    const std::string_view word = view_of(value.empty() ? other : value);
    // A tag such as py3-cu121-ubuntu22 has no random piece.
    const std::string pieces = replace_all(word, "_", "-");
    // A long word of letters alone may be a function's name, unless it is a value.
    const bool is_name =
        value.empty() && word.find_first_of("0123456789") == std::string_view::npos;
    if ((is_opaque(word) && !is_name) ||
        std::ranges::any_of(split(pieces, '-'),
                            value.empty() ? is_random_in_both_cases : looks_random))
      spans.push_back(span_in(text, word));
  }
  return spans;
}

std::string without_spans(std::string_view text, std::vector<SecretSpan> spans, std::size_t begin,
                          std::size_t end) {
  end = std::min(end, text.size());
  std::ranges::sort(spans, {}, &SecretSpan::begin);
  std::string shown;
  for (const SecretSpan& span : spans) {
    if (span.end <= begin || span.begin >= end) continue;
    if (span.begin > begin || shown.empty())
      shown.append(text.substr(begin, std::max(span.begin, begin) - begin)).append(kRemoved);
    begin = std::min(span.end, end);
  }
  return shown.append(text.substr(begin, end - begin));
}

std::string without_secrets(std::string_view text) {
  return without_spans(text, find_secrets(text));
}

void remember_secrets(std::string_view text) {
  remembered_secrets().merge(secret_values_in(text));
}

}  // namespace kernfit::inline base
