#pragma once

#include <chrono>

#include "os/file.h"

namespace kernfit::os {

// Lets any thread wake one that is waiting for input.
class Event {
 public:
  Event();

  void set() const;
  // Returns whether it was set, and clears it.
  bool take() const;
  // Waits until it is set, `input` can be read, or the time is up. Returns whether `input` can be
  // read, which it never can if it is not open.
  bool wait(const File& input, std::chrono::milliseconds longest) const;

  // For use within os/.
  const File& file() const { return file_; }

 private:
  File file_;
};

}  // namespace kernfit::os
