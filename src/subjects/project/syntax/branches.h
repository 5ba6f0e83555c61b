// The open `if`s of a build file, each of which holds, does not, or cannot be evaluated.
#pragma once

#include <optional>
#include <vector>

namespace kernfit::subjects {

class Branches {
 public:
  void open(std::optional<bool> holds) {
    branches_.push_back({holds, holds, is_off(), is_in_doubt()});
  }

  // For an `else`, which holds, or an `else if`.
  void turn(std::optional<bool> holds) {
    if (branches_.empty()) return open(holds);
    Branch& branch = branches_.back();
    branch.runs = branch.was_taken == false || holds == false ? holds : std::nullopt;
    if (branch.was_taken == true) branch.runs = false;
    if (branch.was_taken != true && holds != false) branch.was_taken = holds;
  }

  void close() {
    if (!branches_.empty()) branches_.pop_back();
  }

  bool is_off() const {
    return !branches_.empty() && (branches_.back().outer_is_off || branches_.back().runs == false);
  }
  bool is_in_doubt() const {
    return !branches_.empty() && (branches_.back().outer_is_in_doubt || !branches_.back().runs);
  }

 private:
  struct Branch {
    std::optional<bool> runs;
    std::optional<bool> was_taken;
    bool outer_is_off;
    bool outer_is_in_doubt;
  };

  std::vector<Branch> branches_;
};

}  // namespace kernfit::subjects
