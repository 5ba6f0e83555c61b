// Runs a command so that signals, job control and the exit status work as without kernfit. The
// command stays in kernfit's process group, so the terminal's keys reach it directly.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/run.h"
#include "os/descriptor.h"

namespace kernfit::diagnose {

class CannotStart : public std::runtime_error {
 public:
  CannotStart(const std::string& message, int exit_code)
      : std::runtime_error(message), exit_code_(exit_code) {}
  int exit_code() const { return exit_code_; }  // as a shell would give

 private:
  int exit_code_;
};

class Job {
 public:
  // From here on signals are held back, also in every thread and helper that is started later.
  Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Throws CannotStart.
  pid_t start(std::vector<std::string> command, std::vector<std::string> environment, int output,
              int errors);

  // `resize` says whether there was a new size to pass on. Afterwards, signals reach kernfit again.
  Ending wait(const std::function<bool()>& resize, const std::function<void()>& before_stopping);

 private:
  void start_witness();
  bool reached_group(int signal) const;
  void pass_on(int signal) const;

  sigset_t old_mask_{};
  struct sigaction old_child_action_ {};
  pid_t pid_ = -1;
  pid_t witness_pid_ = -1;
  os::Descriptor witness_;
};

// Ends kernfit as the command ended.
[[noreturn]] void end_like(const Ending& ending);

}  // namespace kernfit::diagnose
