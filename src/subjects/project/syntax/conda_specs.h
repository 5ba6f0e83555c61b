// conda's package specs, and the plain lists of them that `conda list` writes.
#pragma once

#include <span>

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// One run of conda. The channels are in order of priority.
void add_conda_specs(Reading& reading, std::span<const Traced> specs,
                     const std::vector<Traced>& channels);

// One run of pip after conda's, unless there are no lines.
void add_pip_section(Reading& reading, std::span<const Traced> lines, const std::string& folder,
                     IndexSlot slot);

// Whether it is conda's list, though it may be called requirements.txt.
bool is_conda_list(const SourceFile& file);
// These two throw SyntaxError.
std::vector<Traced> specs_in_conda_list(Reading& reading, const SourceFile& file,
                                        const Location& place);
void read_conda_list(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
