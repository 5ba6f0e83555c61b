// The searches behind find_secrets. `lower` is the text in lower case.
#pragma once

#include <string_view>
#include <vector>

#include "base/secrets/secrets.h"

namespace kernfit::inline base {

using SecretSpans = std::vector<SecretSpan>;

void find_secrets_by_name(std::string_view text, std::string_view lower, SecretSpans& spans);
void find_secrets_by_pattern(std::string_view text, std::string_view lower, SecretSpans& spans);

// The value at the start of `rest`, without its quotes and without the punctuation of the sentence
// around it.
std::string_view value_at(std::string_view rest);

// `cues` have "|" between them.
bool has_any_cue(std::string_view lower, std::string_view cues);

inline SecretSpan span_in(std::string_view text, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - text.data());
  return {begin, begin + part.size()};
}

}  // namespace kernfit::inline base
