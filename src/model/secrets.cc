// A secret is known in one of four ways:
//
//   by its name     DB_PASS=x, "api_key": "x", --token x
//   by its place    https://user:x@host/t/x/?sig=x, sshpass -p x, Authorization: Token x
//   by its shape    ghp_..., a private key's block
//   by its value    it was in kernfit's own variables or command line, under such a name
//
// Names are found by one pass over the words. The rest are patterns, each compiled only once a text
// holds its cue, so that a report without secrets costs next to nothing.
#include "model/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>
#include <optional>
#include <set>

#include "model/secret_words.h"
#include "model/text.h"

namespace kernfit {
namespace {

using SecretSpans = std::vector<SecretSpan>;

std::set<std::string, std::less<>>& remembered_secrets() {
  static std::set<std::string, std::less<>> secrets;
  return secrets;
}

re2::StringPiece piece_of(std::string_view text) {
  return {text.data(), text.size()};
}

std::string_view view_of(re2::StringPiece piece) {
  return {piece.data(), piece.size()};
}

SecretSpan span_in(std::string_view text, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - text.data());
  return {begin, begin + part.size()};
}

// The value at the start of `rest`, without its quotes and without the punctuation of the sentence
// around it.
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

bool has_any_cue(std::string_view lower, std::string_view cues) {
  while (!cues.empty()) {
    const std::string_view cue = cues.substr(0, cues.find('|'));
    if (contains(lower, cue)) return true;
    cues.remove_prefix(std::min(cue.size() + 1, cues.size()));
  }
  return false;
}

void find_named(std::string_view text, std::string_view lower, SecretSpans& spans) {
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

// The login of an address. "git" and a variable are none.
bool is_login(std::string_view login) {
  const std::size_t colon = login.find(':');
  if (colon == std::string_view::npos) return login != "git" && !is_harmless_value(login);
  if (login.starts_with("mailto:")) return false;
  const std::string_view password = login.substr(colon + 1);
  const bool is_variable = password.find_first_of("$%.<*[") == 0 && is_harmless_value(password);
  return !is_variable || looks_random(login.substr(0, colon));
}

bool is_any_value(std::string_view value) {
  return !is_harmless_value(value);
}

bool is_made_up_value(std::string_view value) {
  return looks_made_up(value) && !is_harmless_value(value);
}

bool is_random_in_both_cases(std::string_view word) {
  return looks_random(word) && to_lower(word) != word &&
         std::ranges::any_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

bool is_generated(std::string_view word) {
  return is_opaque(word) ||
         (is_random_in_both_cases(word) && word.find_first_of("_/-") == std::string_view::npos);
}

// Not docker's "-u 1000:1000".
bool is_user_and_password(std::string_view value) {
  static const RE2 kIds(R"(\d+:\d+|\$.*:\$.*|root:root)", RE2::Latin1);
  return contains(value, ":") && !contains(value, "://") && is_login(value) &&
         !RE2::FullMatch(piece_of(value), kIds);
}

class SecretPattern {
 public:
  enum Extent {
    kGroup,      // the secret is the pattern's first group that took part
    kNextValue,  // it is the word, perhaps quoted, that follows the match
  };

  // `cues` are in lower case, with "|" between them.
  SecretPattern(std::string_view cues, std::string regex, Extent extent,
                bool (*is_secret)(std::string_view) = is_any_value)
      : cues_(cues), source_(std::move(regex)), extent_(extent), is_secret_(is_secret) {}

  void find(std::string_view text, std::string_view lower, SecretSpans& spans) const {
    if (!has_any_cue(lower, cues_)) return;
    std::call_once(compiled_, [this] { regex_.emplace(source_, RE2::Latin1); });
    std::array<re2::StringPiece, 3> groups;
    for (std::size_t at = 0; regex_->Match(piece_of(text), at, text.size(), RE2::UNANCHORED,
                                           groups.data(), groups.size());) {
      at = span_in(text, view_of(groups[0])).end;
      const std::string_view value = extent_ == kNextValue
                                         ? value_at(text.substr(at))
                                         : view_of(groups[groups[1].data() != nullptr ? 1 : 2]);
      if (value.empty()) continue;
      at = span_in(text, value).end;
      if (is_secret_(value)) spans.push_back(span_in(text, value));
    }
  }

 private:
  std::string_view cues_;
  std::string source_;
  Extent extent_;
  bool (*is_secret_)(std::string_view);
  mutable std::once_flag compiled_;
  mutable std::optional<RE2> regex_;
};

// In a command's pattern, "~" is the gap between two words, as a shell or a list of arguments has
// it, and "..." is any words of the same command.
std::string command_pattern(std::string_view words) {
  return replace_all(replace_all(words, "...", R"((?:~[^\s;|&]+)*?)"), "~",
                     R"((?:["'], ?["']?|(?:[ \t]|\\\r?\n)+))");
}

const auto& secret_patterns() {
  using P = SecretPattern;
  static const std::array kPatterns = {
      // Addresses. A password may hold any character, and an image's digest is no host.
      P("://",
        R"(://(?:[^\s/@]+@sha\d+:|([^\s/?#"<>]+)@|([\w.%+@-]+:\d*[^\s\d/"]\S*?)@[\w-]+[.:/][^\s@]*(?:\s|$)))",
        P::kGroup, is_login),
      P("@",
        R"((?:^|[\s"'=(])([\w.-]+:/?[^\s/@"'][^\s@"']*)@(?:[\w-]+\.[a-zA-Z]|[\w-]+:\d{1,5}\b|localhost|\d+\.\d+\.\d+\.\d))",
        P::kGroup, is_login),
      P("proxy", R"((?i)proxy["']?[=: ]+["']?([\w.\\-]+:/?[^\s/@"'][^\s@"']*)@)", P::kGroup,
        is_login),
      // A password that begins like a port and a path.
      P("://", R"(://([\w%+-]+:\d*/[^\s@]*)@[\w-]+(?:\.[a-zA-Z]|:\d{1,5}\b))", P::kGroup, is_login),
      P("?", R"([?&](?i:(?:rev|ref|tag|branch|version|subdirectory)=|[\w.%-]+=([^\s&#"'<>]+)))",
        P::kGroup, is_made_up_value),
      P("sig", R"((?i)[?&](?:[\w-]*-)?sig(?:nature)?=([^\s&#"'<>]+))", P::kGroup),
      P("?", R"(/[^\s?]*\?([\w%-]{8,})(?:[\s&"']|$))", P::kGroup, looks_random),
      // conda's token. A forum's "/t/title/123" is none.
      P("t/", R"((?:https?://|anaconda\.)\S*?/t/(?:[a-z0-9-]+/\d+\b|([\w-]{6,})))", P::kGroup),
      P("t/", R"((?:^|[\s"']|\.[a-z]+/)t/([\w-]+)/)", P::kGroup, looks_random),
      P("hooks.slack|/webhooks/|/bot",
        R"((?:hooks\.slack\.com/\w+/|/api/webhooks/)([\w/-]+)|/bot(\d+:[\w-]+))", P::kGroup),
      P("cloudsmith|fury.io", R"((?:dl\.cloudsmith|\.fury)\.io/([\w-]+)/)", P::kGroup,
        is_made_up_value),
      // Headers.
      P("authorization",
        R"((?i)authorization\\?["']?\]? ?[:=] *(?:\\?["'])?(?:(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|oauth|aws\S*) +)?([^\s"'\\]+))",
        P::kGroup),
      P("bearer |basic ", R"((?i)\b(?:bearer|basic) +([\w.~+/=-]{8,}))", P::kGroup,
        is_made_up_value),
      P("cookie:", R"((?i)\bcookie: *((?:[^\s"']+; )*[^\s"']+))", P::kGroup),
      // Commands.
      P("login",
        command_pattern(
            R"(\b(?:wandb|swanlab|hf|huggingface-cli|vault)(?:~auth)?~login(?:~--host~\S+|~--[\w-]+(?:=\S+)?)*~)"),
        P::kNextValue,
        [](std::string_view value) {
          return is_any_value(value) && value.size() > 5 && !value.starts_with('-');
        }),
      P("password",
        R"((?:\bmachine +\S+|\bdefault)(?:\s|\\n)+(?:login +\S+(?:\s|\\n)+)?password +)",
        P::kNextValue),
      P("login(", R"(login\(["']([^\s"']+)["']\))", P::kGroup),
      P("sshpass", command_pattern(R"(\bsshpass(?:~-\w)*?~-p(?:~)?)"), P::kNextValue),
      P("login|twine",
        command_pattern(
            R"(\b(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|auth|registry|remote|az|acr|oc)~login|twine)...~-p(?:~|=)?)"),
        P::kNextValue),
      P("mysql|mariadb", command_pattern(R"(\b(?:mysql\w*|mariadb)...~-p)"), P::kNextValue),
      P("redis-cli", command_pattern(R"(\bredis-cli...~-a~)"), P::kNextValue),
      P("zip ", command_pattern(R"(\b(?:un)?zip...~-P~)"), P::kNextValue),
      P("-u|-user",
        command_pattern(R"((?:\bcurl...~-[a-zA-Z]*[uU](?:~)?| -u~|--(?:proxy-)?user(?:~|=)))"),
        P::kNextValue, is_user_and_password),
      P("http-basic|token set|token add",
        command_pattern(R"((?:http-basic\.\S+~\S+|\btoken~(?:set|add))~)"), P::kNextValue),
      P("stdin|chpasswd|with-token|sudo -s",
        R"re(\becho +(?:-n +)?(?:["']([^|\n]+)["']|([^\s|]+)) *\|[^|;&\n]*(?:password-stdin|chpasswd|with-token|sudo -S))re",
        P::kGroup),
      // A variable of any name but those of digests and devices.
      P("=",
        R"(\b(?:[A-Z0-9_]*(?:COMMIT|SHA\d*|SUM|HASH|DIGEST|MD5|REV|REVISION|REF|UUID|DEVICES|VERSION|TAG)=|)"
        R"([A-Z][A-Z0-9_]+=["']?([A-Za-z0-9+][\w+/-]{9,}=*)(?:[\s"',;]|$)))",
        P::kGroup, is_generated),
      // Shapes. A kernel may be named hf_rms_norm_fp16.
      P("hf_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|npm_|gsk_|r8_|_live_|dckr_pat_|wandb_v1_",
        R"(\b((?:hf|gh[pousr]|github_pat|npm|gsk|r8|[sr]k_live|dckr_pat|wandb_v1)_[A-Za-z0-9]{16,}[\w-]*|(?:gh[pousr]|github_pat)_\w{8,}))",
        P::kGroup),
      P("glpat-|sk-|xox|nvapi-|pypi-|xai-",
        R"((?:^|[^\w./-])((?:glpat|sk|xox[a-z]|nvapi|pypi|xai)-[\w-]{12,}))", P::kGroup,
        [](std::string_view word) { return looks_random(word) || to_lower(word) != word; }),
      P("akia|asia|aiza|eyj",
        R"(\b((?:AKIA|ASIA)[A-Z0-9]{12,}|AIza[\w-]{20,}|eyJ[\w-]{10,}(?:\.[\w-]+)*))", P::kGroup),
      P("private key",
        R"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?:[\w+/=\s\\:,]|-[^-])*[\w+/=]))",
        P::kGroup),
  };
  return kPatterns;
}

// Private indexes take a token as a piece of the path.
void find_in_paths(std::string_view text, SecretSpans& spans) {
  if (!contains(text, "://")) return;
  // On a forge, the first two pieces name a repository.
  static const RE2 kPath(
      R"(https?://(?:(?:raw\.githubusercontent\.com/[\w.-]+|(?:gist\.)?github\.com|gitlab\.com|huggingface\.co))"
      R"(/[\w.-]+/[\w.-]+|[^\s/]+)([^\s?#"'<>`]*))",
      RE2::Latin1);
  // A commit, a file's digest in an index, or any other piece.
  static const RE2 kPiece(
      R"(/(?:commits?|archive|blob|tree|raw|resolve|tarball|zipball|packages/\w\w/\w\w)/[0-9a-f]+\b|)"
      R"(/([\w+=%~-]+)(\.\w|:\w)?)",
      RE2::Latin1);
  re2::StringPiece rest = piece_of(text);
  for (re2::StringPiece path; RE2::FindAndConsume(&rest, kPath, &path);) {
    re2::StringPiece piece;
    for (re2::StringPiece ending; RE2::FindAndConsume(&path, kPiece, &piece, &ending);) {
      if (ending.empty() && is_opaque(view_of(piece)))
        spans.push_back(span_in(text, view_of(piece)));
    }
  }
}

void find_again(std::string_view text, std::string_view secret, SecretSpans& spans) {
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string_view::npos;) {
    spans.push_back({at, at + secret.size()});
    at += secret.size();
  }
}

// A secret that is announced once may recur with nothing to mark it.
void find_recurring(std::string_view text, SecretSpans& spans) {
  constexpr std::size_t kMostSought = 32;
  std::set<std::string_view> secrets;
  for (const SecretSpan& span : spans) {
    const std::string_view secret = text.substr(span.begin, span.end - span.begin);
    if (secrets.size() < kMostSought && (looks_random(secret) || is_opaque(secret)))
      secrets.insert(secret);
  }
  for (const std::string_view secret : secrets) find_again(text, secret, spans);
  for (const std::string& secret : remembered_secrets()) find_again(text, secret, spans);
}

}  // namespace

std::vector<SecretSpan> find_secrets(std::string_view text) {
  SecretSpans spans;
  const std::string lower = to_lower(text);
  find_named(text, lower, spans);
  for (const SecretPattern& pattern : secret_patterns()) pattern.find(text, lower, spans);
  find_in_paths(text, spans);
  find_recurring(text, spans);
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
  // A password such as "postgres" would take that word out of every path.
  constexpr std::size_t kShortest = 8;
  for (const SecretSpan& span : find_secrets(text)) {
    const std::string_view whole = text.substr(span.begin, span.end - span.begin);
    for (const std::string_view secret : {whole, whole.substr(whole.find(':') + 1)}) {
      if (secret.size() >= kShortest && looks_made_up(secret)) remembered_secrets().emplace(secret);
    }
  }
}

}  // namespace kernfit
