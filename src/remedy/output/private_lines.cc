#include "remedy/output/private_lines.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/secrets/secrets.h"
#include "base/text.h"
#include "remedy/output/plain_lines.h"

namespace kernfit::remedy {
namespace {

bool is_env_file(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with(".env") || name.ends_with(".env");
}

// Any part of a private index's address may be its token. The last, such as cu128, is what changes.
void add_addresses(std::string_view text, std::vector<SecretSpan>& spans) {
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://", at)) {
    const std::size_t begin = at + 3;
    at = std::min(text.find_first_of(" \t\r\n\"'", begin), text.size());
    const std::size_t variant = text.substr(begin, at - begin).rfind("/cu");
    const bool ends_with_variant = variant != std::string_view::npos &&
                                   text.find_first_not_of("0123456789/", begin + variant + 3) >= at;
    spans.push_back({begin, ends_with_variant ? begin + variant : at});
  }
}

// Follows a value that goes on below the line that names it.
class OpenValue {
 public:
  // Whether this line is part of one. Call it for each line in turn.
  bool holds(std::string_view line) {
    const std::string_view words = trim(line);
    if (!last_line_.empty()) {
      if (words == last_line_) last_line_.clear();
      return true;
    }
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent_ && (words.empty() || indent > *indent_)) return true;
    indent_.reset();
    const bool is_held = takes_next_;
    open(words, indent);
    return is_held;
  }

 private:
  void open(std::string_view words, std::size_t indent) {
    static const RE2 kHeredoc(R"(<<-? ?["']?(\w+))", RE2::Latin1);
    static const RE2 kBlock(
        R"((?i)(?::\s*[|>][-+]?|(?:pass|secret|token|key|login|cred|auth)\w*["']? ?[:=]\s*[\[{(]?)$)",
        RE2::Latin1);
    static const RE2 kUnfinished(
        R"((?i)(?:(?:^ENV \w+|=|echo|printf|(?:pass|secret|token|key|login|cred|auth)\w*| -p)["' ]*\\|)"
        R"(--[\w-]*(?:password|secret|token|key)["',]*)$)",
        RE2::Latin1);
    const re2::StringPiece piece(words.data(), words.size());
    takes_next_ = RE2::PartialMatch(piece, kUnfinished);
    if (RE2::PartialMatch(piece, kBlock)) indent_ = indent;
    std::string last_line;
    if (RE2::PartialMatch(piece, kHeredoc, &last_line) && !is_plain_line(words))
      last_line_ = last_line;
  }

  std::string last_line_;              // of a heredoc
  std::optional<std::size_t> indent_;  // of a block's key
  bool takes_next_ = false;
};

}  // namespace

std::vector<ShownLine> shown_lines(const subjects::SourceFile& file, std::string_view text) {
  std::vector<SecretSpan> spans = find_likely_secrets(text);
  const bool is_all_private = is_env_file(file.path);
  if (is_all_private) add_addresses(text, spans);
  if (file.is_private) spans = {{0, text.size()}};
  std::ranges::sort(spans, {}, &SecretSpan::begin);
  std::vector<ShownLine> lines;
  std::vector<SecretSpan> in_line;
  auto next = spans.begin();
  OpenValue open_value;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    std::erase_if(in_line, [&](const SecretSpan& span) { return span.end <= begin; });
    for (; next != spans.end() && next->begin <= end; ++next) in_line.push_back(*next);
    const std::string_view line = text.substr(begin, end - begin);
    const bool is_in_value = open_value.holds(line);
    lines.push_back({without_spans(text, in_line, begin, end) + (end < text.size() ? "\n" : ""),
                     is_all_private || !in_line.empty(), is_in_value});
    begin = end + 1;
  }
  return lines;
}

}  // namespace kernfit::remedy
