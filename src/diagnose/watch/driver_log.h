// The driver's own account of its errors, which it writes to CUDA_LOG_FILE from R575 on.
#pragma once

#include <string>
#include <vector>

#include "os/environment.h"
#include "os/file.h"

namespace kernfit::diagnose {

class DriverLog {
 public:
  // Sets the variable, unless the user has.
  explicit DriverLog(os::Environment& environment);

  // Frees the memory of all but the last lines, unless the user chose the file.
  void trim() const;
  // The last lines, if they were written shortly before now.
  std::vector<std::string> last_lines() const;

 private:
  os::File own_;
  std::string path_;
  std::uint64_t start_ = 0;
};

}  // namespace kernfit::diagnose
