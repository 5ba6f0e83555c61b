// The engine has one function for each command. Each takes its own request and this context, gives
// a report, and prints nothing. Bad input is a UsageError or a ReadError.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "engine/gate.h"
#include "knowledge/knowledge.h"
#include "os/environment.h"

namespace kernfit::engine {

// The stages that may keep the user waiting, and the time between them.
enum class Stage : std::uint8_t { kReadingSubjects, kReadingLog, kJudging };

struct Context {
  const Knowledge& knowledge;
  os::Environment environment = {};
  std::optional<Gate> gate = std::nullopt;
  std::chrono::seconds driver_timeout{10};  // for this machine's driver to answer
  std::function<void(Stage)> on_stage = [](Stage) {};
};

// Tells the front end while subjects are being read, however the reading ends.
class ReadingStage {
 public:
  explicit ReadingStage(const Context& context) : context_(context) {
    context_.on_stage(Stage::kReadingSubjects);
  }
  ReadingStage(const ReadingStage&) = delete;
  ReadingStage& operator=(const ReadingStage&) = delete;
  ~ReadingStage() { context_.on_stage(Stage::kJudging); }

 private:
  const Context& context_;
};

}  // namespace kernfit::engine
