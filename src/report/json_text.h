#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kernfit::report {

using Json = nlohmann::ordered_json;

// Without secrets, and in ASCII.
std::string as_json_text(Json whole);

}  // namespace kernfit::report
