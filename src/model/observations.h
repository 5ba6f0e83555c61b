// What a log shows, before any rule has judged it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/gpu_code.h"
#include "model/package.h"
#include "model/target.h"

namespace kernfit::inline model {

struct LogLine {
  std::size_t number = 0;
  std::string text;  // without colours and prefixes, and cut short
};

// A message that the tables know.
struct Occurrence {
  std::size_t signature = 0;  // its row
  LogLine line;
  std::map<std::string, std::string> values;  // by placeholder
  std::string caller;  // the last Python package in the traceback above it, if any

  std::string value(const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

struct LoggedPackage {
  Package package;
  std::optional<ToolkitVersion> cuda;  // that it was built for
  bool lacks_cuda = false;
};

// Of the GPU's memory, in bytes.
struct MemoryFigures {
  std::optional<double> total;
  std::optional<double> used;  // as nvidia-smi showed it, perhaps long after the failure
  std::optional<double> free;  // at the failure
  std::optional<double> own;   // what the program had allocated then
  std::optional<double> wanted;
};

// The Python that wrote the log. Each is empty where the log does not tell.
struct LoggedPython {
  std::string interpreter;
  std::string packages_folder;
};

// What --gpu and --driver say. They outrank the log.
struct Overruling {
  bool names_gpu = false;
  bool names_driver = false;
  std::optional<Capability> logged_gpu;  // if it is not the named one
  std::optional<ToolkitVersion> logged_driver_cuda;
};

struct Observations {
  std::string name;                     // of the log
  std::vector<Occurrence> occurrences;  // in the log's order
  std::map<std::string, LogLine> clues;
  std::map<std::string, std::string> clue_values;  // by placeholder

  Target machine;                 // all but the GPU
  std::vector<Target> gpus;       // one for each capability that is named; only the GPU's fields
  bool gpus_are_printed = false;  // by a program, rather than typed by a person

  // "CUDA 11.4" can also be the driver's ceiling, which is the machine's `driver_cuda`.
  std::optional<ToolkitVersion> toolkit;     // the one that nvcc belongs to
  std::optional<ToolkitVersion> runtime;     // the one that the program loaded
  std::optional<ToolkitVersion> typed_cuda;  // the log does not say which of these it is

  Overruling options;

  LoggedPython python;
  std::vector<LoggedPackage> packages;
  std::vector<Arch> archs;           // that the program says it was built for
  std::optional<Arch> compiled_for;  // on a compiler's command line
  MemoryFigures memory;

  std::set<std::string> user_names;
  std::set<std::string> host_names;
  bool was_watched = false;  // by `run`
  bool is_complete = true;   // false if there was more of interest than could be kept

  bool has(const std::string& clue) const { return clues.contains(clue); }
  const LoggedPackage* package(std::string_view package_name) const {
    return find_first(packages,
                      [&](const LoggedPackage& each) { return each.package.name == package_name; });
  }
};

}  // namespace kernfit::inline model
