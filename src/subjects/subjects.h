// The way into the readers: recognises each subject by its content, and reads them all into one
// Stack.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/cuda/sampler.h"
#include "io/net/http.h"
#include "knowledge/knowledge.h"
#include "model/stack.h"
#include "os/environment.h"

namespace kernfit::subjects {

struct Request {
  // With none of these two, the subject is the active Python environment.
  std::vector<std::string> subjects;
  std::optional<std::string> python;
  std::optional<std::string> only;
  // Deeper than kVerdict, every file is listed, whether or not anything loads it.
  formats::Depth depth = formats::Depth::kVerdict;
  std::chrono::seconds network_timeout{};
  os::Environment variables;
  std::vector<std::string> excluded;  // folders within the subjects
  bool skips_documents = false;       // by their names, as suits a source project
  // In place of subjects: libraries that a process had loaded, so nothing they need is missing.
  std::vector<std::string> loaded = {};

  io::HttpSettings http() const { return {network_timeout, variables.variables}; }
};

// What cannot be read goes to Stack::unreadable. Throws UsageError for `python` and `only`.
Stack read_subjects(const Request& request, const Knowledge& knowledge);

// Reads the binaries at these paths again, to learn the names of all their kernels.
void read_kernel_names(Stack& stack, const std::set<std::string>& paths, const Request& request,
                       const Knowledge& knowledge);

}  // namespace kernfit::subjects
