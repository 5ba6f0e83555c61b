#include "io/bounded_json.h"

#include "io/bytes.h"

namespace kernfit::io {
namespace {

bool opens_container(char letter) {
  return letter == '{' || letter == '[';
}

// The quote that closes the one at `start`, or the end.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  for (std::size_t at = start; (at = text.find('"', at + 1)) != std::string_view::npos;) {
    std::size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// Calls `goes_on` with the position of each bracket, comma and colon outside of strings, and with
// the depth after it.
template <class Visit>
void visit_punctuation(std::string_view text, Visit goes_on) {
  std::ptrdiff_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      at = end_of_string(text, at);
      continue;
    }
    if (letter == ' ') continue;
    if (opens_container(letter)) {
      ++depth;
    } else if (letter == '}' || letter == ']') {
      --depth;
    } else if (letter != ',' && letter != ':') {
      continue;
    }
    if (!goes_on(at, depth)) return;
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr std::ptrdiff_t kDeepestJson = 64;
  constexpr std::size_t kMostValues = 500'000;
  if (text.size() > 32 * kMiB) throw TooLarge("a JSON document is over 32 MiB");
  std::size_t values = 0;
  visit_punctuation(text, [&](std::size_t at, std::ptrdiff_t depth) {
    if (depth > kDeepestJson) throw TooLarge("its JSON is nested too deeply, over 64 levels");
    if ((text[at] == ',' || opens_container(text[at])) && ++values > kMostValues)
      throw TooLarge("a JSON document has over 500,000 values");
    return true;
  });
  return Json::parse(text);
}

std::string describe_json_error(const Json::exception& error) {
  constexpr std::size_t kLongestQuoted = 300;
  const std::string_view message = error.what();
  return std::string(message.substr(message.find("] ") + 2, kLongestQuoted));
}

std::string_view first_json_container(std::string_view text) {
  if (text.empty() || !opens_container(text.front())) return text;
  std::size_t length = text.size();
  visit_punctuation(text, [&](std::size_t at, std::ptrdiff_t depth) {
    if (depth == 0) length = at + 1;
    return depth > 0;
  });
  return text.substr(0, length);
}

std::string_view json_container_at(std::string_view object, std::string_view key) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::string quoted = '"' + std::string(key) + '"';
  std::size_t start = std::string_view::npos;
  visit_punctuation(object, [&](std::size_t at, std::ptrdiff_t depth) {
    if (depth != 1 || object[at] != ':' ||
        !object.substr(0, object.find_last_not_of(kBlanks, at - 1) + 1).ends_with(quoted))
      return true;
    start = object.find_first_not_of(kBlanks, at + 1);
    return false;
  });
  if (start == std::string_view::npos || !opens_container(object[start])) return {};
  return first_json_container(object.substr(start));
}

std::string with_container_emptied(std::string_view whole, std::string_view container) {
  if (container.size() < 2) return std::string(whole);
  const auto start = static_cast<std::size_t>(container.data() - whole.data());
  return std::string(whole.substr(0, start + 1)).append(whole.substr(start + container.size() - 1));
}

}  // namespace kernfit::io
