#pragma once

#include <string>
#include <vector>

#include "io/bytes.h"

namespace kernfit::formats {

// What a forward-compatibility libcuda says of itself, and the kernel branches in that.
std::string read_compat_note(const io::ByteSource& library);
std::vector<int> compat_branches_in(const std::string& note);

}  // namespace kernfit::formats
