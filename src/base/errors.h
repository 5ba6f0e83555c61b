#pragma once

#include <stdexcept>

namespace kernfit::inline base {

// Input that cannot be read. The message gives the cause; whoever knows the file's name adds it.
class ReadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A request that makes no sense, such as an unknown GPU.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernfit::inline base
