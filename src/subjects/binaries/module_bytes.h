// Fetches the bytes of single modules, from files and from the members of archives.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/net/http.h"
#include "model/stack.h"

namespace kernfit::subjects {

struct WantedModule {
  const Binary* binary = nullptr;
  Extent extent;
};

// Calls `take` with each one's index, for one at a time but in any order. Throws ReadError, with
// the file's name.
void fetch_modules(const std::vector<WantedModule>& wanted, const io::HttpSettings& http,
                   const std::function<void(std::size_t, const std::string&)>& take);

}  // namespace kernfit::subjects
