// Secrets that a name announces: DB_PASS=x, "api_key": "x", --token x. One pass over the words
// finds them.
#include <algorithm>
#include <array>
#include <cctype>

#include "base/re2_text.h"
#include "base/secrets/secret_search.h"
#include "base/secrets/secret_words.h"
#include "base/text.h"

namespace kernfit::inline base {
namespace {

// YAML's value on the lines below its key, which are indented further.
std::string_view block_below(std::string_view text, std::size_t key, std::size_t below) {
  constexpr std::size_t kFarthestKey = 200;
  const std::string_view before =
      text.substr(key - std::min(key, kFarthestKey), std::min(key, kFarthestKey));
  const std::size_t indent = before.size() - (before.rfind('\n') + 1);
  std::size_t end = below;
  while (end < text.size() && text.find_first_not_of(' ', end) > end + indent)
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
  const std::string_view block = text.substr(below, end - below);
  return trim(block).empty() ? block.substr(0, 0) : trim(block);
}

// "no such file", after a file that happens to be named "secret".
bool begins_a_sentence(std::string_view value) {
  return contains(
      " a an the no not it its is too cannot permission invalid expected required "
      "missing unknown failed error corrupt str string ",
      " " + to_lower(value) + " ");
}

// With only blanks between them, a name and a value may be any two words of a sentence.
Secrecy secrecy_after_blank(std::string_view before, std::string_view name, std::string_view value,
                            Secrecy secrecy) {
  // Another option, or docker's "--secret id=name".
  if (value.starts_with('-') || value.starts_with("id=")) return Secrecy::kNone;
  if (name.starts_with("--")) return name == "--token" ? Secrecy::kSure : secrecy;
  if (before.ends_with("ENV ") || before.ends_with("env ")) return secrecy;
  return secrecy == Secrecy::kSure || looks_random(value) ? Secrecy::kPossible : Secrecy::kNone;
}

// What ends `text`, back to a blank.
std::string_view last_word(std::string_view text) {
  constexpr std::size_t kLongestWord = 200;
  text.remove_prefix(text.size() - std::min(text.size(), kLongestWord));
  return text.substr(text.find_last_of(" \t\n") + 1);
}

// Before "=", some of the words that the field shares can only mean a secret.
Secrecy secrecy_when_assigned(std::string_view before, std::string_view name,
                              std::string_view value, Secrecy secrecy) {
  const std::string word = to_lower(name.substr(name.find_first_not_of('-')));
  // The shell's working folder, and not the password of a connection string.
  if (word == "pwd" && value.starts_with('/') && !before.ends_with(';')) return Secrecy::kNone;
  if (contains(" token pwd pw pass cred creds ", " " + word + " ")) return Secrecy::kSure;
  // A folder such as runs/key=a1.
  const bool is_folder = before.ends_with('/') && !contains(last_word(before), "://");
  return is_folder && secrecy == Secrecy::kPossible ? Secrecy::kNone : secrecy;
}

// "token: x" announces a secret, and "unexpected token: x" does not.
Secrecy secrecy_after_colon(std::string_view before, std::string_view name, std::string_view value,
                            Secrecy secrecy) {
  if (begins_a_sentence(value)) return Secrecy::kNone;
  if (to_lower(name) != "token") return secrecy;
  if (before.ends_with(' ')) before.remove_suffix(1);
  return secrecy_of("a_" + std::string(last_word(before)) + "_token");
}

// The secret in <name>...</name>, or nothing.
std::string_view value_of_element(std::string_view text, SecretSpan name, Secrecy secrecy) {
  static const RE2 kContent(R"(>\s*(?:<!\[CDATA\[([^<\n]*)\]\]>|([^<\s][^<\n]*))\s*</)",
                            RE2::Latin1);
  std::array<re2::StringPiece, 3> groups;
  if (!text.substr(0, name.begin).ends_with('<') ||
      !kContent.Match(piece_of(text), name.end, text.size(), RE2::ANCHOR_START, groups.data(),
                      groups.size()))
    return {};
  const std::string_view value = view_of(groups[groups[1].empty() ? 2 : 1]);
  secrecy =
      secrecy_when_assigned("", text.substr(name.begin, name.end - name.begin), value, secrecy);
  return secrecy == Secrecy::kSure || looks_made_up(value) ? value : std::string_view();
}

// The secret that follows the word at `name`, or nothing.
std::string_view value_named(std::string_view text, SecretSpan name, Secrecy secrecy) {
  static const RE2 kJoint(R"re((:[ \t]*(?:[|>][-+]?[ \t]*)?\r?\n))re"
                          R"re(|(\\?["']?,?\s+\\?["']?value\\?["']?[:=] *)re"
                          R"re(|\\?["']?\]?[ \t]*(?::=|:-|=>|\?=|=) *|\\?["'] ?: *))re"
                          R"re(|([ \t]*:[ \t]*)|["'], ?|(?: is| was)?(?:[ \t]|\\\r?\n)+)re",
                          RE2::Latin1);
  enum Joint { kWhole, kBlock, kAssignment, kColon };
  std::array<re2::StringPiece, 4> joint;
  if (!kJoint.Match(piece_of(text), name.end, text.size(), RE2::ANCHOR_START, joint.data(),
                    joint.size()))
    return {};
  const std::string_view between = view_of(joint[kWhole]);
  const std::string_view word = text.substr(name.begin, name.end - name.begin);
  const std::string_view before = text.substr(0, name.begin);
  const std::string_view rest = text.substr(name.end + between.size());
  if (!joint[kBlock].empty()) {
    if (secrecy != Secrecy::kSure) return {};
    const std::string_view block = block_below(text, name.begin, name.end + between.size());
    const bool is_text = between.find_first_of("|>") != std::string_view::npos ||
                         block.find_first_of(": ") == std::string_view::npos;
    return is_text ? block : std::string_view();
  }
  // A comparison, a scope, or a table.
  if (rest.starts_with('=') || rest.starts_with(':') || rest.starts_with("{\"")) return {};
  const std::string_view value = value_at(rest);
  if (between == "= ") {
    secrecy = Secrecy::kPossible;  // the value may be empty
  } else if (!joint[kAssignment].empty()) {
    secrecy = secrecy_when_assigned(before, word, value, secrecy);
  } else if (before.ends_with('/')) {
    secrecy = Secrecy::kNone;  // a file's name
  } else if (joint[kColon].empty()) {
    secrecy = secrecy_after_blank(before, word, value, secrecy);
  } else {
    secrecy = secrecy_after_colon(before, word, value, secrecy);
  }
  // A long value is not searched again for each name in it.
  constexpr std::size_t kLongestHarmless = 500;
  const bool is_secret = secrecy == Secrecy::kSure || value.size() > kLongestHarmless ||
                         (secrecy == Secrecy::kPossible && looks_made_up(value));
  return is_secret ? value : std::string_view();
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' ||
         letter == '.';
}

}  // namespace

std::string_view value_at(std::string_view rest) {
  static const RE2 kValue(
      R"re((?:[bf]?"((?:\\.|[^"\\\n])*)"|[bf]?'([^'\n]*)'|\\"([^"\n]*?)\\"|\\?["'](\S[^\n]*))re"
      R"re(|(\[removed\]|\$\{\w+\}|[\[(]["'][^\])\n]{0,120}[\])])(?:[\s"',;&)}\]\\]|$))re"
      R"re(|([^\s"'`]\S*?)(?:[,;&]["']?[\w.-]+["']?[=:]|["'][,;:)}\]]|\\?["'`]?[,;.:)\]]*(?:\s|$))))re",
      RE2::Latin1);
  std::array<re2::StringPiece, 7> groups;
  if (!kValue.Match(piece_of(rest), 0, rest.size(), RE2::ANCHOR_START, groups.data(),
                    groups.size()))
    return rest.substr(0, 0);
  std::string_view value =
      view_of(*std::find_if(groups.begin() + 1, groups.end(),
                            [](re2::StringPiece group) { return group.data() != nullptr; }));
  if (value.ends_with('}') && !contains(value, "{")) value.remove_suffix(1);
  return value;
}

bool has_any_cue(std::string_view lower, std::string_view cues) {
  while (!cues.empty()) {
    const std::string_view cue = cues.substr(0, cues.find('|'));
    if (contains(lower, cue)) return true;
    cues.remove_prefix(std::min(cue.size() + 1, cues.size()));
  }
  return false;
}

void find_secrets_by_name(std::string_view text, std::string_view lower, SecretSpans& spans) {
  constexpr std::string_view kCues = "token|key|pass|secret|cred|auth|pw|pat|cookie|jwt|psk";
  if (!has_any_cue(lower, kCues)) return;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t begin = at;
    while (at < text.size() && is_name_letter(text[at])) ++at;
    if (at == begin || at == text.size() || !contains("=: \t\"'\\?>", text.substr(at, 1)) ||
        !has_any_cue(lower.substr(begin, at - begin), kCues))
      continue;
    const Secrecy secrecy = secrecy_of(text.substr(begin, at - begin));
    if (secrecy == Secrecy::kNone) continue;
    const std::string_view value = text[at] == '>' ? value_of_element(text, {begin, at}, secrecy)
                                                   : value_named(text, {begin, at}, secrecy);
    if (value.empty()) continue;
    if (!is_harmless_value(value)) spans.push_back(span_in(text, value));
    at = span_in(text, value).end - 1;
  }
}

}  // namespace kernfit::inline base
