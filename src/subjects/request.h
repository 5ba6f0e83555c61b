// What the readers of subjects are told, besides the subjects themselves.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "formats/cuda/sampler.h"
#include "io/net/http.h"
#include "os/environment.h"

namespace kernfit::subjects {

struct Request {
  std::optional<std::string> python;  // an interpreter, whose environment is a subject too
  std::optional<std::string> only;
  // Deeper than kVerdict, every file is listed, whether or not anything loads it.
  formats::Depth depth = formats::Depth::kVerdict;
  std::chrono::seconds network_timeout{};
  os::Environment variables;
  std::vector<std::string> excluded;  // folders within the subjects
  bool skips_documents = false;       // by their names, as suits a source project

  bool asks_index = false;                   // for what projects and package names would install
  std::vector<std::string> allowed_indexes;  // besides the user's own
  std::string exclude_newer;

  bool is_listing() const { return depth != formats::Depth::kVerdict; }
  io::HttpSettings http() const { return {network_timeout, variables.variables}; }
};

}  // namespace kernfit::subjects
