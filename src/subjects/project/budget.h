// Keeps the reading of a project finite. A few lines of shell, Make or YAML can ask for any amount
// of time and memory: `A=$A$A`, repeated 64 times, is enough. So text is charged to a budget each
// time that it is handed to a reader again: by an include, a variable, a loop, an alias or a copied
// stage. Work that is linear in such text needs no charge of its own.
//
// A *step* is one word of that text, or 32 bytes, and takes about a microsecond. Unlike a clock,
// steps count the same on every machine.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/errors.h"
#include "subjects/project/traced.h"

namespace kernfit::subjects {

// Unlike a SyntaxError, it ends the whole declaration.
class OverLimit : public ReadError {
 public:
  using ReadError::ReadError;
};

// Each charge throws OverLimit once the steps are used up.
class Budget {
 public:
  static constexpr std::uint64_t kStepsPerDeclaration = 2'000'000;

  explicit Budget(std::uint64_t steps = kStepsPerDeclaration) : limit_(steps) {}

  void charge(std::uint64_t steps);
  // For text that is parsed so many times.
  void charge_text(std::string_view text, std::uint64_t times = 1);
  void charge_text(const Traced& text);
  // For what is only copied or scanned.
  void charge_bytes(std::uint64_t bytes) { charge(1 + bytes / 32); }
  // For a search in which both texts are the project's.
  void charge_search(std::string_view text, std::string_view part) {
    const std::size_t starts = text.size() - std::min(text.size(), part.size());
    charge(starts * part.size() / 4096);
  }

  std::uint64_t used() const { return used_; }

 private:
  friend class Nesting;

  std::uint64_t limit_;
  std::uint64_t used_ = 0;
  std::size_t depth_ = 0;
};

// Counts one level of include, subshell or substitution while it lives. Throws OverLimit.
class Nesting {
 public:
  explicit Nesting(Budget& budget);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --budget_.depth_; }

 private:
  Budget& budget_;
};

// Throws OverLimit with a message such as "more than 1000 stages".
void require_at_most(std::size_t count, std::size_t most, std::string_view what);

}  // namespace kernfit::subjects
