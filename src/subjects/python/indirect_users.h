// Finds the files of packages that use the GPU without a fatbin.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "model/stack.h"
#include "subjects/loader/places.h"

namespace kernfit::subjects {

enum class SearchWidth : std::uint8_t {
  kImported,     // the files that Python may load, which have been read already
  kAllBinaries,  // also conda's libraries and programs
  kSourcesToo,   // and its Python code
};

// Keyed by each file's path as it is shown to the user.
std::map<std::string, IndirectUse> find_indirect_use(const LoadContext& context,
                                                     const InstalledPackage& package,
                                                     SearchWidth width);

// Whether the path names PTX, a cubin or a fatbin that is not part of a package's own tests.
bool is_loose_code(std::string_view path);

}  // namespace kernfit::subjects
