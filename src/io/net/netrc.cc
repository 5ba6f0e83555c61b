#include "io/net/netrc.h"

#include "base/re2_text.h"
#include "base/text.h"
#include "io/tree.h"

namespace kernfit::io {
namespace {

std::string netrc_text(const HttpSettings& settings) {
  const std::string home = settings.first_of({"HOME"});
  std::string path = settings.first_of({"NETRC"});
  if (path.starts_with("~/")) path.replace(0, 1, home);
  if (path.empty() && home.empty()) return "";
  try {
    const DiskTree disk;
    if (path.empty()) path = home + (disk.is_file(home + "/.netrc") ? "/.netrc" : "/_netrc");
    return disk.text(disk.absolute(path)).value_or("");
  } catch (const ReadError&) {
    return "";
  }
}

std::string take_netrc_value(re2::StringPiece& text) {
  static const RE2 kValue(R"re(\s*(?:"((?:\\.|[^\\"])*)"|((?:\\.|\S)+)))re", RE2::Latin1);
  static const RE2 kEscape(R"(\\(.))", RE2::Latin1);
  std::string quoted;
  std::string value;
  RE2::Consume(&text, kValue, &quoted, &value);
  value += quoted;
  RE2::GlobalReplace(&value, kEscape, R"(\1)");
  return value;
}

}  // namespace

NetrcLogins find_netrc_logins(const std::string& host, const HttpSettings& settings) {
  // Comments and macros match without a keyword.
  static const RE2 kKeyword(R"(\s*(?:#.*|macdef\s(?:.+\n?)*|(\S+)))", RE2::Latin1);
  using Entry = std::map<std::string, std::string>;
  Entry of_host;
  Entry by_default;
  Entry of_others;
  Entry* entry = &of_others;
  const std::string text = netrc_text(settings);
  re2::StringPiece rest = piece_of(text);
  for (std::string keyword; RE2::Consume(&rest, kKeyword, &keyword);) {
    if (keyword == "default") {
      entry = &by_default;
    } else if (keyword == "machine") {
      entry = to_lower(take_netrc_value(rest)) == host ? &of_host : &of_others;
      entry->clear();
    } else if (!keyword.empty()) {
      (*entry)[keyword == "user" ? "login" : keyword] = take_netrc_value(rest);
    }
  }
  const auto login_of = [](Entry& found) {
    if (found.empty()) return std::string();
    return found[found.contains("login") ? "login" : "account"] + ":" + found["password"];
  };
  return {login_of(of_host), login_of(by_default)};
}

}  // namespace kernfit::io
