#include "report/redact.h"

#include <re2/re2.h>

#include <array>

#include "base/secrets/secrets.h"

namespace kernfit::report {
namespace {

struct Redaction {
  RE2 pattern;
  const char* replacement;

  Redaction(const char* regex, const char* with) : pattern(regex, RE2::Latin1), replacement(with) {}
};

// A name that is also a word of the trade says nothing about anyone, and its loss would garble the
// message.
void replace_names(std::string& text, const std::set<std::string>& names, const std::string& with) {
  static const RE2 kCommon(
      "(?i).|root|user|host|gpu|cuda|nvidia|node|driver|kernel|python|torch|ollama|error|local");
  for (const std::string& name : names) {
    if (RE2::FullMatch(name, kCommon)) continue;
    const RE2 word(
        "(?i)(^|[^A-Za-z0-9])" + RE2::QuoteMeta(name) + R"((\.[a-z][\w-]*)*($|[^A-Za-z0-9]))",
        RE2::Latin1);
    while (word.ok() && RE2::Replace(&text, word, "\\1" + with + "\\3")) {
    }
  }
}

}  // namespace

std::string redact(std::string text, const PrivateNames& names) {
  static const std::array<Redaction, 9> kRedactions = {{
      {R"(\b(GPU|MIG)-[0-9a-f]{8}[0-9a-f-]*|\b[0-9a-f]{32,}\b)", "[removed]"},
      {R"(\b([a-z][a-z0-9+]*)://[^\s"'<>]*[^\s"'<>.,)])", "\\1://[address]"},
      {R"(\b[A-Za-z][\w.+-]*@[A-Za-z][\w.-]*[A-Za-z0-9])", "user@host"},
      {R"((?i)\b(host(?:name)?|node(?:name)?) ?([=:]) ?[\w.-]+)", "\\1\\2host"},
      // Versions have four numbers too, but come after a name or a dot.
      {R"((^|[\s(<\[/@,"'])(?:10\.\d+|172\.\d+|192\.168)\.\d+\.\d+\b|(^|[^\w.])\d+\.\d+\.\d+\.\d+([:<]\d+))",
       R"(\1\2[address]\3)"},
      {R"((?i)\b[a-z]:[\\/]+(?:users|documents and settings)[\\/]+[^\\/:"]+)", "~"},
      {R"((^|[\s"'=:(\[,]|-[IL])(?:[A-Za-z]:|~)?[\\/][^\s"':]*[\\/]((?:site|dist)-packages[\\/]))",
       "\\1.../\\2"},
      {R"((^|[\s"'=:(\[,]|-[IL])(?:~|/(?:home\w*|Users|mnt|media|data\w*|scratch\w*|work\w*|gpfs\w*|lustre\w*|nfs\w*|afs|cluster|u|users?|projects?|storage|net|export))/[^\s"':]*/)",
       "\\1.../"},
      {R"((/home\w*/|/Users/)[^\s/"':]+)", "\\1user"},
  }};
  text = without_secrets(text);
  for (const Redaction& each : kRedactions)
    RE2::GlobalReplace(&text, each.pattern, each.replacement);
  replace_names(text, names.users, "user");
  replace_names(text, names.hosts, "host");
  return text;
}

}  // namespace kernfit::report
