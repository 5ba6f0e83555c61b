// Which Python wrote a log, as the paths in it show.
#pragma once

#include <optional>
#include <string>

#include "diagnose/logs/log_text.h"

namespace kernfit::diagnose {

struct PythonPaths {
  LoggedPython python;
  std::string version;             // where a file's name gives it without a dot, as in Python310
  std::optional<bool> is_windows;  // nothing if no folder of packages is named
};

// The paths end up in commands, so one with a character that a shell acts on is not taken.
PythonPaths read_python_paths(const LogText& log);

}  // namespace kernfit::diagnose
