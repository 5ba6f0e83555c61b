// A file's values as the program that reads it would take them apart, each with its key or command.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "remedy/edits/project_text.h"

namespace kernfit::remedy {

struct Outline {
  struct Value {
    std::string key;
    std::string text;

    auto operator<=>(const Value&) const = default;
  };

  std::multiset<Value> values;
  // Quotes and brackets that are left open, and commas that are missing or doubled.
  int flaws = 0;
  subjects::Budget budget;  // long keys and aliases multiply the text
};

// Nothing if it does not parse.
std::optional<Outline> outline_of(const subjects::SourceFile& file, FileSyntax syntax);

}  // namespace kernfit::remedy
