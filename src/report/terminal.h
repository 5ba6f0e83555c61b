// Helpers for text that goes to a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/finding.h"

namespace kernfit::report {

struct TextStyle {
  bool colour = false;
  bool verbose = false;
  bool hints = false;  // for a person at a terminal; logs and scripts are spared them

  std::string paint(Verdict verdict, std::string_view text) const;
};

// Makes text from a subject harmless: secrets are removed, and control characters, marks that
// reorder text, and bytes that are not UTF-8 become \xNN.
std::string escape(std::string_view text);

// The same for a kernel's name, which holds no secret and comes by the hundred thousand.
std::string escape_symbol(std::string_view text);

// The same for text of several lines, which keeps its line breaks, each followed by `indent`.
std::string escape_lines(std::string_view text, std::string_view indent);

// "1.5 MB".
std::string format_size(std::uint64_t bytes);

// Lines up cells in columns, two spaces apart. Colour codes take no room.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view indent);

}  // namespace kernfit::report
