// Whether a name announces a secret, and whether a value could be one. The words overlap with the
// field's own: a model has tokens, keys and a forward pass.
#pragma once

#include <cstdint>
#include <string_view>

namespace kernfit::inline base {

enum class Secrecy : std::uint8_t {
  kNone,      // max_new_tokens, TOKEN_FILE, KeyError
  kPossible,  // key, pad_token: only a value that looks made up is a secret
  kSure,      // DB_PASS, --wandb-key, clientSecret
};

Secrecy secrecy_of(std::string_view name);

// A variable, a placeholder, a truth value, a version or a path.
bool is_harmless_value(std::string_view value);

// It mixes letters and digits as a password does, and as sm_120 and float16 do not.
bool looks_made_up(std::string_view value);

// The stricter test, for a word that nothing announces: it changes between letters and digits
// again and again.
bool looks_random(std::string_view word);

bool is_random_in_both_cases(std::string_view word);

// It is too long and unbroken for a name: a UUID, hex, base64, or twenty letters in a row.
bool is_opaque(std::string_view word);

}  // namespace kernfit::inline base
