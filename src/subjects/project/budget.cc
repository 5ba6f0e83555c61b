#include "subjects/project/budget.h"

#include <string>

namespace kernfit::subjects {

void Budget::charge(std::uint64_t steps) {
  const bool fits = steps <= limit_ - used_;
  used_ = fits ? used_ + steps : limit_;
  if (!fits)
    throw OverLimit("it takes more work than the limit for one declaration, two million steps");
}

void Budget::charge_text(std::string_view text, std::uint64_t times) {
  constexpr std::string_view kSeparators = " \t\r\n,;:|&()[]{$\"'`";
  std::uint64_t words = 1 + text.size() / 32;
  char previous = ' ';
  for (const char byte : text) {
    const bool is_indent = byte == ' ' && previous == ' ';
    if (!is_indent && kSeparators.find(byte) != std::string_view::npos) ++words;
    previous = byte;
  }
  charge(words * times);
}

void Budget::charge_text(const Traced& text) {
  charge(text.run_count());
  charge_text(text.str());
}

Nesting::Nesting(Budget& budget) : budget_(budget) {
  constexpr std::size_t kDeepest = 100;
  require_at_most(budget.depth_ + 1, kDeepest, "levels of includes, subshells and substitutions");
  ++budget.depth_;
}

void require_at_most(std::size_t count, std::size_t most, std::string_view what) {
  if (count > most) throw OverLimit("more than " + std::to_string(most) + " " + std::string(what));
}

}  // namespace kernfit::subjects
