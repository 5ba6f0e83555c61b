// What the real driver did with a subject's modules, beside what the rules predicted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.h"
#include "model/gpu_code.h"

namespace kernfit::inline model {

// One module that stands for its group.
struct ModuleTest {
  std::string path;
  ModuleGroup group;
  std::optional<bool> predicted;  // whether it loads; nothing where the rules cannot tell
  bool is_slow = false;           // the driver has to compile it
  std::optional<bool> loaded;     // nothing where the driver gave no clear answer
  std::string answer;             // the driver's name for its error, or why there is none

  bool differs() const { return predicted && loaded && predicted != loaded; }
};

struct KernelTest {
  std::optional<bool> ran;
  std::string answer;
};

struct Verification {
  Result predicted;
  KernelTest kernel;
  std::vector<ModuleTest> modules;
  Verdict verdict = Verdict::kUnknown;  // after the driver has spoken
  std::optional<bool> agrees;
};

}  // namespace kernfit::inline model
