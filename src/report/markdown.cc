#include "report/markdown.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/terminal.h"

namespace kernfit::report {
namespace {

// Longer than any run of backticks in the text, so that nothing in it can end the code.
std::string fence_for(std::string_view text, std::size_t shortest) {
  std::string fence(shortest, '`');
  while (contains(text, fence)) fence += '`';
  return fence;
}

}  // namespace

std::string as_code_block(const std::string& text) {
  return fmt::format("{0}text\n{1}\n{0}\n\n", fence_for(text, 3), escape_lines(text, ""));
}

std::string as_prose(std::string_view text) {
  std::string prose;
  for (const char letter : escape(text)) {
    if (contains("\\`*_[]<>#|~&!@$", {&letter, 1})) prose += '\\';
    prose += letter;
  }
  return prose;
}

}  // namespace kernfit::report
