// Keeps the reading of a project finite. A few lines of shell, Make or YAML can ask for any amount
// of time and memory, so whatever loops or copies spends *steps* from a budget. A step takes about
// a nanosecond and keeps well under a byte. Unlike a clock, it counts the same on every machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "io/bytes.h"

namespace kernfit::subjects {

inline constexpr std::uint64_t kStepsPerByte = 4;           // to copy or scan
inline constexpr std::uint64_t kStepsPerMatchedByte = 100;  // in a pattern with groups
inline constexpr std::uint64_t kStepsPerComparison = 20;    // of two names
inline constexpr std::uint64_t kStepsPerItem = 500;         // a word or a line
inline constexpr std::uint64_t kStepsPerRecord = 10'000;    // what is kept, to be judged later

// Unlike a SyntaxError, it ends the whole declaration.
class OverLimit : public ReadError {
 public:
  using ReadError::ReadError;
};

// Holds for this thread while it lives. What it spends is spent of the budget around it too.
class WorkBudget {
 public:
  explicit WorkBudget(std::uint64_t steps);
  WorkBudget(const WorkBudget&) = delete;
  WorkBudget& operator=(const WorkBudget&) = delete;
  ~WorkBudget();

 private:
  std::uint64_t held_back_;
};

// Throws OverLimit if there are not so many left.
void spend(std::uint64_t steps);
// For a search in which both texts are the project's.
void spend_on_search(std::string_view text, std::string_view part);
// "more than 1000 stages".
void require_at_most(std::size_t count, std::size_t most, std::string_view what);

// One level of include, subshell or substitution, while it lives. Throws OverLimit.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

}  // namespace kernfit::subjects
