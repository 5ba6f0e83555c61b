// Watches the GPUs' memory and the command's processes, on a thread of its own. Nothing that goes
// wrong here, and no driver that hangs, reaches the command.
#pragma once

#include <functional>
#include <memory>

#include "model/run.h"
#include "os/embedded_program.h"
#include "os/environment.h"

namespace kernfit::diagnose {

class Monitor {
 public:
  // Starts the probe, ahead of the command. `chore` is done several times a second.
  Monitor(const os::Environment& environment, std::function<void()> chore);

  void start(pid_t command);
  // The command has just printed an error, and may be about to end. For any thread.
  void alarm();
  // With `is_patient`, waits a moment for a first sample.
  void finish(bool is_patient, RunRecord& record);

 private:
  struct Shared;

  os::EmbeddedProgram probe_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace kernfit::diagnose
