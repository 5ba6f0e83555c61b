#include "remedy/output/plain_lines.h"

#include <re2/re2.h>

#include <algorithm>
#include <string>

#include "base/secrets/secret_words.h"
#include "base/text.h"

namespace kernfit::remedy {
namespace {

// "12.4.1-cudnn9-devel", ">=3.8,<4", "7.0;8.6+PTX", "${TAG}".
bool is_version_or_tag(std::string_view word) {
  static const RE2 kTag(
      R"((?i)(?:(?:v?\d{1,4}(?:(?:a|b|rc)\d*|f)?|(?:post|dev)\d+|\$\{\w+\}|\$\(\w+\)|(?-i:\$[A-Z_]+)|)"
      R"((?:cu|cuda|cudnn|sm|compute|py|cp|python|torch|rocm|ubuntu|ubi|centos|rockylinux|x)\d*[afx]?|)"
      R"(true|false|yes|no|on|off|none|all|auto|latest|stable|nightly|main|master|base|devel|runtime|)"
      R"(slim|cpu|gpu|nvidia|ptx|real|virtual|native|linux|amd64|arm64|aarch64|release|debug|)"
      R"(gcc|g|clang|nvcc|c|utf|)(?:[-_.,;:+*~^<>=!]+|$))*)",
      RE2::Latin1);
  return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), kTag);
}

bool is_file_name(std::string_view word) {
  static const RE2 kFile(
      R"([\w.+%-]+\.(?:whl|html|txt|md|toml|ya?ml|json|py|sh|cu|cc|cpp|[cho]|so|gz|zip|git))",
      RE2::Latin1);
  return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), kFile);
}

// A private index may take any word of its path for a token.
bool is_plain_address(std::string_view address) {
  static const RE2 kOnAForge(
      R"([\w+]+://(?:git@)?(?:github|gitlab|raw\.githubusercontent)\.com/[\w./+%-]*(?:@[\w./-]+)?(?:#[\w=&./-]*)?)",
      RE2::Latin1);
  static const RE2 kAddress(R"([\w+]+://[\w.-]+(?::\d+)?(/[^@?#]*)?(?:#sha256=\w+)?)", RE2::Latin1);
  const re2::StringPiece whole(address.data(), address.size());
  std::string path;
  if (RE2::FullMatch(whole, kOnAForge)) return true;
  return RE2::FullMatch(whole, kAddress, &path) &&
         std::ranges::all_of(split(path, '/'), [](std::string_view piece) {
           return is_version_or_tag(piece) || is_file_name(piece) ||
                  contains(" simple whl wheels pypi test packages releases jax-releases ",
                           " " + std::string(piece) + " ");
         });
}

bool is_plain_word(std::string_view word) {
  // A path, a compiler's option, or a call without arguments.
  static const RE2 kOther(
      R"((?:(?:[~.]{0,2}|\$\{?\w+\}?|\$\(\w+\))/[\w./${}-]*:?|\$\{?[A-Z_]+\}?:)+(?:\$\{?\w+\}?)?|)"
      R"(--?[a-zA-Z][\w/.$(){}-]*|[\w.]+\(\)?)",
      RE2::Latin1);
  if (contains(word, "://")) return is_plain_address(word);
  return is_version_or_tag(word) || is_file_name(word) ||
         (RE2::FullMatch(re2::StringPiece(word.data(), word.size()), kOther) && !is_opaque(word));
}

bool assigns_only_plain_values(const std::string& line) {
  // A comparison, which is passed over, or a name and its value.
  static const RE2 kAssignment(
      R"re([=<>!~]=+|::|(?:^\s*(?i:ENV)\s+(\w+)\s+|([\w-]*)["']?[ \t]*(?:[:?+]=|:-|=|:)[ \t]*))re"
      R"re((?:=+[^\s,]*|:|"([^"]*)"|'([^']*)'|(\[.*\]|\{|[^\s,\\]*)))re",
      RE2::Latin1);
  // Settings that tools define, whose values are words.
  static const RE2 kKnownName(
      R"((?i)-*(?:name|description|readme|source|from|chown|platform|target|type|image|dockerfile|)"
      R"(capabilities|channels|extras?|markers?|index|dependencies|(?:install_)?requires|)"
      R"(\w*flags|\w*gencode|(?:\w*_)?archs?|extra_compile_args|priority|)"
      R"(debian_frontend|lang|lc_all|tz|\w*commit|rev|hash|sha256|todo|note|usage|see))",
      RE2::Latin1);
  // An extra's packages: the extra has a usual name, or they have versions.
  static const RE2 kPins(R"(\[(?: *["'][\w.\[\]-]+ ?[=<>~!]+ ?\d[^"']*["'],?)* *\])", RE2::Latin1);
  re2::StringPiece rest(line);
  std::string variable;
  std::string name;
  std::string quoted;
  std::string single;
  for (std::string bare;
       RE2::FindAndConsume(&rest, kAssignment, &variable, &name, &quoted, &single, &bare);) {
    if (RE2::FullMatch(variable + name, kKnownName) || bare == "[" || bare == "{") continue;
    if (bare.starts_with('[') && (is_version_or_tag(name) || RE2::FullMatch(bare, kPins))) continue;
    if (!is_plain_value(quoted) || !is_plain_value(single) || !is_plain_value(bare)) return false;
  }
  return true;
}

}  // namespace

bool is_plain_value(std::string_view value) {
  return std::ranges::all_of(split(value, ' '), [](std::string_view word) {
    while (!word.empty() && contains("\"'", word.substr(0, 1))) word.remove_prefix(1);
    while (!word.empty() && contains("\"'", word.substr(word.size() - 1))) word.remove_suffix(1);
    return is_plain_word(word);
  });
}

bool is_plain_line(std::string_view line) {
  static const RE2 kAddress(R"(([\w+]+://[^\s"',]*))", RE2::Latin1);
  static const RE2 kDigest(R"((?i)(?:sha256[:=]|commit=|@)[0-9a-f]{7,}\b)", RE2::Latin1);
  static const RE2 kLongWord(R"(([\w+/-]{16,}))", RE2::Latin1);
  // A package may have any name: one that is pinned, or that has a line to itself.
  static const RE2 kPackage(R"([\w.-]+(?:\[[\w,-]+\])? ?(?:[=<>~!]=|[<>]) ?\d+\.[\w.*+]+|)"
                            R"(^(?:- )?["']?[a-z][a-z-]*(?:\[[\w,-]+\])?["']?,?$)",
                            RE2::Latin1);
  static const RE2 kInnocent(R"((?i)tokeniz|tiktoken|keyring|keywords|authors?\b)", RE2::Latin1);
  static const RE2 kTelling(
      R"((?i)pass|pwd|secret|token|key|login|cred|auth|bearer|cookie|netrc|licen[cs]e[_ ]\w|)"
      R"(\b(?:pw|echo|printf)\b|\S@\S|(?:^|\s)(?:-u|--user)[ =]\S+:)",
      RE2::Latin1);
  std::string text(trim(line));
  re2::StringPiece rest(text);
  for (std::string address; RE2::FindAndConsume(&rest, kAddress, &address);) {
    if (!is_plain_address(address)) return false;
  }
  RE2::GlobalReplace(&text, kAddress, "/");
  RE2::GlobalReplace(&text, kDigest, "");
  rest = text;
  for (std::string word; RE2::FindAndConsume(&rest, kLongWord, &word);) {
    if (is_opaque(word)) return false;
  }
  if (!assigns_only_plain_values(text)) return false;
  RE2::GlobalReplace(&text, kPackage, "");
  RE2::GlobalReplace(&text, kInnocent, "");
  return !RE2::PartialMatch(text, kTelling);
}

}  // namespace kernfit::remedy
