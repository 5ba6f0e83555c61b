// Runs a command, and tells what it printed and what happened meanwhile.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <stdexcept>
#include <system_error>
#include "diagnose/logs/log.h"
#include "model/run.h"
#include "os/environment.h"

namespace kernfit::diagnose {

class CannotStart : public std::runtime_error {
 public:
  CannotStart(const std::string& message, int exit_code)
      : std::runtime_error(message), exit_code_(exit_code) {}
  int exit_code() const { return exit_code_; }  // as a shell would give

 private:
  int exit_code_;
};

struct WatchedRun {
  RunRecord record;
  std::unique_ptr<LogReader> output;  // null if there was none, or reading it went wrong
  // Why output was lost after the command had written it successfully, if any was.
  std::error_code write_error;
};

// Throws CannotStart, and nothing once the command runs. Only the main thread may call it.
WatchedRun watch_command(const std::vector<std::string>& command, os::Environment environment,
                         const Knowledge& knowledge);

}  // namespace kernfit::diagnose
