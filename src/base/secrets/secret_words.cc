#include "base/secrets/secret_words.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.h"

namespace kernfit::inline base {
namespace {

// Lists of words, with a blank on either side of each.
constexpr std::string_view kSureEndings =
    " password passwords passwd passphrase secret secrets credential credentials apikey accesskey "
    "secretkey privatekey authtoken accesstoken sshpass ";
constexpr std::string_view kSharedWords =
    " token key pass pwd pw pat auth cred creds cookie jwt psk ";
constexpr std::string_view kPlurals = " tokens keys ";
// As a name's last word, these say that the value is only about a secret.
constexpr std::string_view kAboutWords =
    " file files path dir folder url uri host server sock socket name names type id ids len length "
    "size count num dim limit error stdin method mode helper provider backend enabled required "
    "version timeout txt toml yml yaml json py sh so cc cu h log whl ";
// Before one of the shared words, these make it the field's own.
constexpr std::string_view kFieldWords =
    " pad bos eos unk sep cls mask stop start end next last first second new per special image "
    "video audio unexpected forward backward single multi sort cache dispatch primary foreign "
    "partition group dict state config model metric label text input output prompt target query "
    "public pub topology match no ";

bool is_among(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; (at = list.find(word, at + 1)) != std::string_view::npos;) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_small_letter(char letter) {
  return letter >= 'a' && letter <= 'z';
}

bool is_numeral(char letter) {
  return letter >= '0' && letter <= '9';
}

// "X-Api-Key", "hfToken2" and "DB_PASS" each fall into words, in lower case and without numbers.
std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= name.size(); ++at) {
    const bool is_letter = at < name.size() && (is_capital(name[at]) || is_small_letter(name[at]));
    if (is_letter && !(at > 0 && is_capital(name[at]) && is_small_letter(name[at - 1]))) continue;
    if (at > begin) words.push_back(to_lower(name.substr(begin, at - begin)));
    begin = is_letter ? at : at + 1;
  }
  return words;
}

bool has_sure_ending(std::string_view word) {
  constexpr std::size_t kShortest = 6;
  for (; word.size() >= kShortest; word.remove_prefix(1)) {
    if (is_among(word, kSureEndings)) return true;
  }
  return false;
}

// GHTOKEN, DBPASS and OPENAIKEY, but not tiktoken, bypass and CUTLASS.
bool is_shared_word(std::string_view word, bool is_in_capitals) {
  if (is_among(word, kSharedWords)) return true;
  if (is_among(word, " tiktoken bypass compass monkey hotkey pubkey ")) return false;
  return word.ends_with("token") ||
         (is_in_capitals && (word.ends_with("pass") || word.ends_with("key")));
}

// Random letters of both cases change their kind at every other place; CamelCase does so less
// often.
bool is_jumbled(std::string_view word) {
  const auto kind = [](char letter) {
    return std::tuple(is_capital(letter), is_small_letter(letter), is_numeral(letter));
  };
  std::size_t changes = 0;
  for (std::size_t at = 1; at < word.size(); ++at) {
    if (kind(word[at]) != kind(word[at - 1]) && kind(word[at]) != kind('-') &&
        kind(word[at - 1]) != kind('-'))
      ++changes;
  }
  return 5 * changes >= 2 * word.size() && std::ranges::any_of(word, is_capital) &&
         std::ranges::any_of(word, is_small_letter);
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  constexpr std::size_t kLongestName = 200;
  if (name.size() > kLongestName || name.starts_with("Dockerfile.")) return Secrecy::kNone;
  const std::vector<std::string> words = words_of_name(name);
  if (words.empty() || is_among(words.back(), kAboutWords)) return Secrecy::kNone;
  if (std::ranges::any_of(words, has_sure_ending)) return Secrecy::kSure;
  const bool is_in_capitals = std::ranges::none_of(name, is_small_letter);
  Secrecy secrecy = Secrecy::kNone;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_shared = is_shared_word(words[i], is_in_capitals);
    if (!is_shared && !is_among(words[i], kPlurals)) continue;
    secrecy = Secrecy::kPossible;
    if (!is_shared || (i > 0 && is_among(words[i - 1], kFieldWords))) continue;
    if (is_in_capitals || (i > 0 && i + 1 == words.size())) return Secrecy::kSure;
  }
  return secrecy;
}

bool is_harmless_value(std::string_view value) {
  static const RE2 kHarmless(
      R"((?:\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|%[A-Z_]+%|\.\.\.|)"
      R"(\$[a-z_]*(?:_|pass|pw|token|key|secret|cred|user)[a-z_]*)+|\$\{\{.*|\$\(.*|\$\{\w+:?\?.*|)"
      R"(os\.(?:environ|getenv).*|\{\{.*|\{\w*\}|<[^<>]*>|\[[A-Z]+\]|\[removed\]|[*xX.]*|(?i:none|null|nil|true|false|yes|no|on|off)|)"
      R"(-?\d{1,3}|[~^<>=!v ]*\d+(?:\.[\d*]+)+(?:[-+=,.]\S*|(?:a|b|rc)\d\S*)?|[~.]{0,2}/[a-z0-9_./-]*)",
      RE2::Latin1);
  return RE2::FullMatch(re2::StringPiece(value.data(), value.size()), kHarmless);
}

bool looks_made_up(std::string_view value) {
  constexpr std::size_t kShortest = 6;
  constexpr std::size_t kLongerThanWords = 20;
  static const RE2 kOfTheField(
      // sm_120 or cupy-cuda12x, and any pinned package.
      R"((?:[a-z]+-)*(?:sm|compute|cu|cuda|cudnn|cp|py|python|b?float|u?int|fp|bf|sha|utf|base))"
      R"([_-]?\d+[a-z]?|[\w.-]+[=<>~]=\d+\.[\w.*+]+|)"
      // A label of Kubernetes, and a file's path.
      R"([a-z0-9.-]+\.[a-z]+/[\w.-]+|(?:[\w.=-]+/)+(?:[\w.-]+\.[a-z]+[.\d]*|Dockerfile|Makefile)(?::\d+)?|)"
      R"([a-z_]+\d*(?:\.\w+)+|[\w.]+=?[(\[].*)",
      RE2::Latin1);
  if (value.size() < kShortest) return false;
  const bool has_capital = std::ranges::any_of(value.substr(1), is_capital);
  const bool has_small = std::ranges::any_of(value, is_small_letter);
  const bool is_mixed = std::ranges::any_of(value, is_numeral)
                            ? has_capital || has_small
                            : has_capital && has_small && value.size() >= kLongerThanWords;
  return (is_mixed || is_opaque(value)) &&
         !RE2::FullMatch(re2::StringPiece(value.data(), value.size()), kOfTheField);
}

bool looks_random(std::string_view word) {
  constexpr std::size_t kShortest = 8;
  constexpr int kChanges = 3;
  int changes = 0;
  for (std::size_t at = 1; at < word.size(); ++at) {
    const auto is_part = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    if (is_part(word[at]) && is_part(word[at - 1]) &&
        is_numeral(word[at]) != is_numeral(word[at - 1]))
      ++changes;
  }
  return word.size() >= kShortest && changes >= kChanges;
}

bool is_random_in_both_cases(std::string_view word) {
  return looks_random(word) && to_lower(word) != word &&
         std::ranges::any_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

bool is_opaque(std::string_view word) {
  constexpr std::size_t kShortest = 16;
  if (word.size() < kShortest) return false;
  static const RE2 kUnbroken(
      R"([[:alnum:]]{20}|[[:xdigit:]]{16}|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})",
      RE2::Latin1);
  const bool is_one_piece = word.find_first_of("-_./") == std::string_view::npos;
  return is_jumbled(word) || (is_one_piece && looks_random(word)) ||
         RE2::PartialMatch(re2::StringPiece(word.data(), word.size()), kUnbroken);
}

}  // namespace kernfit::inline base
