// Runs a program that is held in memory as a child, with a time limit.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.h"

namespace kernfit::os {

struct ChildOutput {
  std::string report;  // what it wrote to descriptor 3
  bool timed_out = false;
  std::optional<int> signal;  // that ended it
};

class EmbeddedProgram {
 public:
  // Starts it, with `input` to read if that is a descriptor. If it cannot start, it reports
  // nothing.
  EmbeddedProgram(std::string_view image, std::vector<std::string> arguments,
                  std::vector<std::string> environment, int input = -1);
  EmbeddedProgram(const EmbeddedProgram&) = delete;
  EmbeddedProgram& operator=(const EmbeddedProgram&) = delete;
  ~EmbeddedProgram();

  // Returns soon after the deadline at the latest, even if the child cannot be killed.
  ChildOutput finish(std::chrono::steady_clock::time_point deadline);
  // In place of that, for one that runs until this object ends.
  Descriptor take_report() { return std::move(report_); }

 private:
  bool read_available(std::string& report);
  std::optional<int> stop();

  pid_t pid_ = -1;
  Descriptor report_;
};

// For exec.
std::vector<char*> pointers_to(std::vector<std::string>& strings);

}  // namespace kernfit::os
