// Secrets that are known by their place in an address, a header or a command, or by their shape.
// Each pattern is compiled only once a text holds its cue, so that a report without secrets costs
// next to nothing.
#include <array>
#include <mutex>
#include <optional>

#include "base/re2_text.h"
#include "base/secrets/secret_search.h"
#include "base/secrets/secret_words.h"
#include "base/text.h"

namespace kernfit::inline base {
namespace {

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

}  // namespace

void find_secrets_by_pattern(std::string_view text, std::string_view lower, SecretSpans& spans) {
  for (const SecretPattern& pattern : secret_patterns()) pattern.find(text, lower, spans);
  find_in_paths(text, spans);
}

}  // namespace kernfit::inline base
