// Which lines of a project's file a diff may quote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernfit {

struct ShownLine {
  std::string text;         // with its line end, and without its secrets
  bool is_private = false;  // it is shown only if it changes
};

std::vector<ShownLine> shown_lines(std::string_view path, std::string_view text);

}  // namespace kernfit
