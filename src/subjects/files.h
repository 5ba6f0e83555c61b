// Reads the subjects that consist of installed or packed files: binaries, folders, archives, Python
// environments and Julia depots.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/stack.h"
#include "subjects/recognise.h"

namespace kernfit::subjects {

// Reads an archive as a source project, and says whether it is one. One that has GPU binaries is a
// project only if it is marked as one, as a folder is.
using SourceReader = std::function<bool(const std::string& archive, bool has_gpu_binaries)>;

// With no subject and no `python`, it reads the active Python environment. What cannot be read goes
// to Stack::unreadable. Throws UsageError for `python` and `only`.
Stack read_files(const std::vector<Subject>& subjects, const Request& request,
                 const Knowledge& knowledge, const SourceReader& read_sources = nullptr);

// Libraries that a process had loaded, so nothing that they need is missing. Those that cannot be
// read any more are left out.
Stack read_loaded_libraries(const std::vector<std::string>& paths, const Knowledge& knowledge);

// Reads the binaries at these paths again, to learn the names of all their kernels.
void read_kernel_names(Stack& stack, std::set<std::string> paths, const Request& request,
                       const Knowledge& knowledge);

}  // namespace kernfit::subjects
