#include "fix/private_lines.h"

#include <algorithm>

#include "model/secrets.h"
#include "model/text.h"

namespace kernfit {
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

}  // namespace

std::vector<ShownLine> shown_lines(const SourceFile& file, std::string_view text) {
  std::vector<SecretSpan> spans = find_likely_secrets(text);
  const bool is_all_private = is_env_file(file.path);
  if (is_all_private) add_addresses(text, spans);
  if (file.is_private) spans = {{0, text.size()}};
  std::ranges::sort(spans, {}, &SecretSpan::begin);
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
