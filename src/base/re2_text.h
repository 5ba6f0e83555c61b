// RE2 had a string view of its own before it took Abseil's.
#pragma once

#include <re2/re2.h>

#include <string_view>

namespace kernfit::inline base {

inline re2::StringPiece piece_of(std::string_view text) {
  return {text.data(), text.size()};
}

inline std::string_view view_of(re2::StringPiece piece) {
  return {piece.data(), piece.size()};
}

}  // namespace kernfit::inline base
