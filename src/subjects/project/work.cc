#include "subjects/project/work.h"

#include <algorithm>
#include <limits>
#include <string>

namespace kernfit::subjects {
namespace {

thread_local std::uint64_t steps_left = std::numeric_limits<std::uint64_t>::max();
thread_local std::size_t nesting_depth = 0;

}  // namespace

WorkBudget::WorkBudget(std::uint64_t steps) : held_back_(steps_left - std::min(steps, steps_left)) {
  steps_left -= held_back_;
}

WorkBudget::~WorkBudget() {
  steps_left += held_back_;
}

void spend(std::uint64_t steps) {
  if (steps > steps_left) {
    steps_left = 0;
    throw OverLimit("it takes more work than the limit for one declaration, a billion steps");
  }
  steps_left -= steps;
}

void spend_on_search(std::string_view text, std::string_view part) {
  constexpr std::size_t kComparedPerStep = 16;
  const std::size_t starts = text.size() - std::min(text.size(), part.size()) + 1;
  spend(starts * (kStepsPerByte + part.size() / kComparedPerStep));
}

void require_at_most(std::size_t count, std::size_t most, std::string_view what) {
  if (count > most) throw OverLimit("more than " + std::to_string(most) + " " + std::string(what));
}

Nesting::Nesting() {
  constexpr std::size_t kDeepest = 100;
  require_at_most(nesting_depth + 1, kDeepest, "levels of includes, subshells and substitutions");
  ++nesting_depth;
}

Nesting::~Nesting() {
  --nesting_depth;
}

}  // namespace kernfit::subjects
