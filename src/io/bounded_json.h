// JSON within limits. A parsed value takes a hundred bytes or more, and copying one recurses, so a
// large text is cut into parts first, and each part is measured before it is parsed.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace kernfit::io {

using Json = nlohmann::json;

// Throws ReadError past the limits, and Json::exception for bad syntax.
Json parse_json(std::string_view text);

// The error's message without the library's code for it.
std::string describe_json_error(const Json::exception& error);

// These check no syntax. The first gives the object or list that the text starts with, or the whole
// text if there is no such thing.
std::string_view first_json_container(std::string_view text);
// Empty unless the object has that key, with an object or a list for its value.
std::string_view json_container_at(std::string_view object, std::string_view key);
// `container` is a part of `whole`, or is empty.
std::string with_container_emptied(std::string_view whole, std::string_view container);

}  // namespace kernfit::io
