// Which lines of a project's file a diff may quote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "subjects/project/traced.h"

namespace kernfit::remedy {

struct ShownLine {
  std::string text;          // with its line end, and without its secrets
  bool is_private = false;   // it is shown only if it changes
  bool is_in_value = false;  // it carries on a value that an earlier line names
};

// `text` is that of the file, as the diff has it.
std::vector<ShownLine> shown_lines(const subjects::SourceFile& file, std::string_view text);

}  // namespace kernfit::remedy
