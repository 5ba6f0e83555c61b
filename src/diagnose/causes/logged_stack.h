// The software that a log tells of, as a Stack for the rules of `check`.
#pragma once

#include <string_view>

#include "diagnose/causes/failure.h"
#include "model/stack.h"

namespace kernfit::diagnose {

// What the architectures of the first component rest on.
enum class CodeSource : std::uint8_t {
  kNone,
  kToolkit,  // all that its CUDA release can build for, so at least as many as it has
  kTable,
  kLog,
};

struct LoggedStack {
  Stack stack;  // the framework or program first
  CodeSource code = CodeSource::kNone;
};

LoggedStack stack_of(const Failure& failure);

}  // namespace kernfit::diagnose
