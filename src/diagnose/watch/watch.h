// The way into watching: runs a command, and tells what it printed and what happened meanwhile.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "diagnose/logs/log.h"
#include "model/run.h"
#include "os/environment.h"

namespace kernfit::diagnose {

struct WatchedRun {
  RunRecord record;
  std::unique_ptr<LogReader> output;  // null if there was none, or reading it went wrong
  // The errno with which output was lost that the command took to be written, or zero.
  int write_error = 0;
};

// Throws CannotStart, and nothing once the command runs. Only the main thread may call it.
WatchedRun watch_command(const std::vector<std::string>& command, os::Environment environment,
                         const Knowledge& knowledge);

// Keeps kernfit's own files off descriptors 0 to 2. The command still finds those closed.
void reserve_standard_descriptors();

}  // namespace kernfit::diagnose
