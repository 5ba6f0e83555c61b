#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kernfit {

using Json = nlohmann::ordered_json;

// Escaping all but ASCII keeps control characters from a terminal. Names need not be UTF-8.
inline std::string as_json_text(const Json& whole) {
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace kernfit
