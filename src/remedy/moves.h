// The changes that might mend one declared thing, least disruptive first.
#pragma once

#include <functional>

#include "remedy/edits/edits.h"
#include "remedy/faults.h"

namespace kernfit::remedy {

// A plan for a project, with the edits that carry it out.
struct Move {
  std::vector<Step> steps;  // none yet for a move that only mends lists
  Edits edits;
  PlanSize size;
  Texts risks;
  Texts listed;                   // when the catalogue last saw what the move takes
  std::vector<Command> commands;  // to run after the edits
  bool needs_other_index = false;
};

// From one version of a package to another.
PlanSize size_of_move(const std::string& from, const std::string& to);

// Adds its steps and risks to a plan, which is as large as its largest move.
void add_move(const Move& move, Plan& plan);

// The main declaration of the sub-project that has this one, or null.
const subjects::Declaration* main_beside(const std::string& path, const subjects::Project& project);

// Calls `take` with each move until it returns false. It also gets the moves whose edits are
// refused.
void for_each_move(const subjects::Project& project, const Fault& fault,
                   const std::vector<Target>& targets, const Knowledge& knowledge,
                   const std::function<bool(Move)>& take);

// The remedy for a fault that is too unsure to edit anything for. Nothing for any other fault.
std::optional<Finding> advice_on_doubt(const subjects::Project& project, const Fault& fault,
                                       const std::vector<Target>& targets,
                                       const Knowledge& knowledge);

// What only the user can do: another Python, a build from source, another driver, or the CPU.
std::vector<Plan> other_ways(const subjects::Project& project, const Finding& fault, bool is_mended,
                             const std::vector<Target>& targets, const Knowledge& knowledge);

}  // namespace kernfit::remedy
