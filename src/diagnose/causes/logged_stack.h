// The software that a log tells of, as a Stack for the rules of `check`.
#pragma once

#include <string_view>

#include "diagnose/causes/failure.h"
#include "model/stack.h"

namespace kernfit::diagnose {

// The first component's name, where the log tells of no framework.
inline constexpr std::string_view kNamelessProgram = "the program";

// What the architectures of the first component's binary rest on.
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
