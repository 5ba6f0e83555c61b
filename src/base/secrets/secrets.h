// Finds passwords, tokens and keys in any text. Every report and error passes through here on its
// way out; only code that cuts a subject's text has to call it first, since half a secret has no
// shape to be known by.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::inline base {

inline constexpr std::string_view kRemoved = "[removed]";

struct SecretSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// They may overlap, and are in no order.
std::vector<SecretSpan> find_secrets(std::string_view text);

using SecretValues = std::set<std::string, std::less<>>;

// The secrets in a text, and of each login also the password alone.
SecretValues secret_values_in(std::string_view text);

// Also each of `values` where it stands as a whole word, even a short or plain one. This is for
// quoted lines, which hold none of kernfit's own words.
std::vector<SecretSpan> find_secrets_in_log(std::string_view text, const SecretValues& values);

// Also every word that looks random, unless it is a version or a digest. This is for build
// instructions and settings; in a log it would take the mangled names.
std::vector<SecretSpan> find_likely_secrets(std::string_view text);

// The part of `text` from `begin` to `end`, with kRemoved for what it holds of these spans.
std::string without_spans(std::string_view text, std::vector<SecretSpan> spans,
                          std::size_t begin = 0, std::size_t end = std::string_view::npos);

// A second pass changes nothing.
std::string without_secrets(std::string_view text);

// From now on, the secrets in this text are also found where nothing marks them as such. Call it
// before there are threads.
void remember_secrets(std::string_view text);

}  // namespace kernfit::inline base
