// Hands modules to the real driver, in a child process.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/verification.h"
#include "os/environment.h"
#include "os/file.h"

namespace kernfit::diagnose {

// The modules for one GPU, in a file in memory.
class LoadTest {
 public:
  // Throws if the file cannot be made.
  explicit LoadTest(const std::vector<ModuleTest>& modules);

  void fill(std::size_t index, const std::string& bytes);
  // Loads the modules on the GPU with that CUDA index, and records the driver's answers.
  void run(std::size_t gpu, os::Environment environment, std::chrono::seconds time_limit,
           Verification& verification) const;

 private:
  os::File file_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace kernfit::diagnose
