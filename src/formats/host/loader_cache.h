// glibc's ld.so.cache.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::formats {

// The paths for each library name, in the loader's order, whatever their processor. Throws
// ReadError.
std::map<std::string, std::vector<std::string>> read_loader_cache(std::string_view bytes);

}  // namespace kernfit::formats
