#pragma once

#include <string>
#include <vector>

#include "io/bytes.h"

namespace kernfit::formats {

// The note in which a forward-compatibility libcuda describes itself, and the kernel driver
// branches that the note lists.
std::string read_compat_note(const io::ByteSource& library);
std::vector<int> compat_branches_in(const std::string& note);

}  // namespace kernfit::formats
