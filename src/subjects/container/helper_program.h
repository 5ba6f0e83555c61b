// Runs one of the user's container tools: `docker save`, or a credential helper.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "io/net/http.h"
#include "os/file.h"

namespace kernfit::subjects {

struct HelperOutcome {
  bool has_succeeded = false;
  std::string output;  // its errors instead, if its output goes to a file
};

// Throws ReadError if it is not installed, floods its output, or writes nothing for as long as
// `patience`.
HelperOutcome run_helper(const std::vector<std::string>& command, const std::string& input,
                         const io::HttpSettings& settings, std::chrono::seconds patience,
                         const os::File* output = nullptr);

}  // namespace kernfit::subjects
