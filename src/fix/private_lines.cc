#include "fix/private_lines.h"

#include <re2/re2.h>

#include <algorithm>

#include "model/secret_words.h"
#include "model/secrets.h"
#include "model/text.h"

namespace kernfit {
namespace {

bool is_wholly_private(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with(".env") || name.ends_with(".env") || path.starts_with("../") ||
         path.starts_with('/');
}

// A line costs a diff little, so here a secret need not be announced by its name: any setting's
// value that looks random will do, unless it is a version or a digest.
void add_random_words(std::string_view text, std::vector<SecretSpan>& spans) {
  static const RE2 kWord(
      R"((?i:commit|sha\d*|hash|rev|ref|checksum|digest|md5|tag|version|branch)\w*["']? ?[=:] ?["']?[\w.:+-]+)"
      R"(|\d+\.\d[\w.+=-]*|[=:] *["']?([A-Za-z0-9][\w+-]*)(?:$|[\s"',}=])|(\w+))",
      RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  re2::StringPiece value;
  re2::StringPiece other;
  while (RE2::FindAndConsume(&rest, kWord, &value, &other)) {
    const re2::StringPiece found = value.empty() ? other : value;
    const std::string_view word(found.data(), found.size());
    const bool is_in_both_cases =
        to_lower(word) != word &&
        std::ranges::any_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    // A tag such as py3-cu121-ubuntu22 has no random piece.
    const std::string pieces = replace_all(word, "_", "-");
    const bool is_random = std::ranges::any_of(split(pieces, '-'), looks_random);
    if (!is_random || (value.empty() && !is_in_both_cases)) continue;
    const auto begin = static_cast<std::size_t>(word.data() - text.data());
    spans.push_back({begin, begin + word.size()});
  }
}

}  // namespace

std::vector<ShownLine> shown_lines(std::string_view path, std::string_view text) {
  std::vector<SecretSpan> spans = find_secrets(text);
  add_random_words(text, spans);
  std::ranges::sort(spans, {}, &SecretSpan::begin);
  const bool is_all_private = is_wholly_private(path);
  std::vector<ShownLine> lines;
  std::vector<SecretSpan> in_line;
  auto next = spans.begin();
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    std::erase_if(in_line, [&](const SecretSpan& span) { return span.end <= begin; });
    for (; next != spans.end() && next->begin <= end; ++next) in_line.push_back(*next);
    lines.push_back({without_spans(text, in_line, begin, end) + (end < text.size() ? "\n" : ""),
                     is_all_private || !in_line.empty()});
    begin = end + 1;
  }
  return lines;
}

}  // namespace kernfit
