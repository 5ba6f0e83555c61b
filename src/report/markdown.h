// Text from a subject, made harmless for Markdown.
#pragma once

#include <string>
#include <string_view>

namespace kernfit::report {

std::string as_code_block(const std::string& text);
std::string as_prose(std::string_view text);

}  // namespace kernfit::report
