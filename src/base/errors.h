#pragma once

#include <stdexcept>
#include <string>

namespace kernfit::inline base {

// Input that cannot be read. The message gives the cause; whoever knows the file's name adds it.
class ReadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Input past one of the limits that keep time and memory bounded.
class TooLarge : public ReadError {
 public:
  explicit TooLarge(const std::string& excess) : ReadError("too large: " + excess) {}
};

// A request that makes no sense, such as an unknown GPU.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernfit::inline base
