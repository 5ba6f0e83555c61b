// What a project's verdict has to allow for besides its main declaration: the other ways to install
// it, and a Python that is not known.
#pragma once

#include <memory>
#include <vector>

#include "model/stack.h"
#include "rules/machine.h"
#include "rules/neighbours.h"

namespace kernfit::rules {

// For the builds that only some Pythons get. `verdicts` has one for each component. Where one of a
// package's builds works and another does not, the fault becomes `unknown`, there and in
// `findings`.
void allow_for_pythons(const Stack& stack, std::vector<Verdict>& verdicts,
                       std::vector<Finding>& findings);

// What is wrong with the routes that do not count, as `unknown`: the user may take any of them.
std::vector<Finding> judge_routes(const Stack& stack, const std::vector<Verdict>& verdicts,
                                  const Machine& machine,
                                  const std::shared_ptr<const Neighbours>& neighbours);

// Which builds and which Python a verdict is about. Nothing if no package was found to be fine.
std::optional<Finding> note_judged_builds(const Stack& stack, const std::vector<Verdict>& verdicts);

// Where a declaration was resolved for several Pythons, a fault counts in full only if none of them
// runs. `ends` has the number of findings after each component was judged.
void weigh_pythons_tried(const Stack& stack, const std::vector<Part>& parts,
                         const std::vector<std::size_t>& ends, std::vector<Verdict>& verdicts,
                         std::vector<Finding>& findings);

// Makes a failure `partial` if the project has another way to install it that runs.
void allow_for_other_routes(const Stack& stack, const std::vector<Verdict>& verdicts,
                            Result& result);

}  // namespace kernfit::rules
