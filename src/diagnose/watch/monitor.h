// Watches the GPUs' memory and the command's processes, on a thread of its own. Nothing that goes
// wrong here, and no driver that hangs, reaches the command.
#pragma once

#include <functional>
#include <memory>

#include "model/run.h"
#include "os/environment.h"
#include "os/process.h"

namespace kernfit::diagnose {

class Monitor {
 public:
  // Starts the probe, ahead of the command. `on_tick` is called several times a second.
  Monitor(const os::Environment& environment, std::function<void()> on_tick);

  void start(os::ProcessId command);
  // Says that the command has just printed an error, and may be about to end. Any thread may call
  // it.
  void note_error();
  // With `needs_sample`, waits a moment for a first sample of memory if there is none yet.
  void finish(bool needs_sample, RunRecord& record);

 private:
  struct Shared;

  os::Process probe_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace kernfit::diagnose
