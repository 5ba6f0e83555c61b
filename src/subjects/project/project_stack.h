// A project's declarations as a Stack, with the help of the catalogue.
#pragma once

#include "model/stack.h"
#include "subjects/project/project.h"
#include "subjects/project/resolve.h"

namespace kernfit::subjects {

// `first_subject` is the number of its first declaration among the subjects of a stack.
Stack stack_of(const Project& project, std::size_t first_subject, const Knowledge& knowledge);

void add_gap(const ProjectGap& gap, std::size_t subject, Stack& stack);

// The toolkit that compiles the list, and where it is named. `main` may be null.
std::pair<std::optional<ToolkitVersion>, Traced> toolkit_for(const ArchList& list,
                                                             const Declaration* main,
                                                             const ProjectOptions& options,
                                                             const Knowledge& knowledge);

// What Declared::id holds for a declaration's list.
std::string list_id(const Declaration& declaration, const ArchList& list);

// As the catalogue describes it.
Component package_component(const Resolved& resolved, const Declaration& declaration,
                            const Knowledge& knowledge);
Component gap_component(const Gap& gap);
// Why a package that it installs under a condition may turn out otherwise.
std::string condition_in(const Declaration& declaration);

}  // namespace kernfit::subjects
