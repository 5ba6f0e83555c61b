// The driver's own account of its errors, which it writes to CUDA_LOG_FILE from R575 on.
#pragma once

#include <string>
#include <vector>

#include "os/descriptor.h"
#include "os/environment.h"

namespace kernfit::diagnose {

class DriverLog {
 public:
  // Sets the variable, unless the user has.
  explicit DriverLog(os::Environment& environment);

  // Frees all but its end, if it is kernfit's own.
  void trim() const;
  // The last lines, if they were written shortly before now.
  std::vector<std::string> last_lines() const;

 private:
  os::Descriptor own_;
  std::string path_;
  std::uint64_t start_ = 0;
};

}  // namespace kernfit::diagnose
