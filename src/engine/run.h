// Run it, and if it fails, tell me why. There are three steps, since the front end must pass on the
// command's exit status whatever happens in the last.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/watch/watch.h"
#include "engine/context.h"
#include "model/explanation.h"

namespace kernfit::engine {

struct RunRequest {
  std::vector<std::string> command;
};

struct RunReport {
  RunExplanation whole;
  Observations seen;
  bool is_worth_telling =
      false;  // false for a healthy run, and for a failure that is not the GPU's
};

// The faults that keep the command from running on any GPU here. Nothing if it may start.
std::optional<Result> find_obstacle(const RunRequest& request, const Context& context);

// Throws diagnose::CannotStart, and nothing once the command runs.
diagnose::WatchedRun watch(const RunRequest& request, const Context& context);

// A quick test, so that a healthy run ends at once.
bool may_need_explanation(const diagnose::WatchedRun& watched, const Context& context);

// Completes `watched.record` too.
RunReport explain_run(diagnose::WatchedRun& watched, const RunRequest& request,
                      const Context& context);

}  // namespace kernfit::engine
