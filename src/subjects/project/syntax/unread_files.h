// Files that declare something in a format that kernfit does not read. They are only searched for
// the names of GPU packages.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// `name` is the file's own, in lower case.
bool is_unread_format(const std::string& name);

// Adds a gap if the file could change the verdict.
void note_unread_file(Reading& reading, const SourceFile& file);

}  // namespace kernfit::subjects
