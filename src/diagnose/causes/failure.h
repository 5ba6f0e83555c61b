// A log's facts, resolved for one of the GPUs that it names.
#pragma once

#include <optional>
#include <string>

#include "model/observations.h"
#include "rules/machine.h"

namespace kernfit::diagnose {

// The CUDA release that the failing program uses.
struct ProgramCuda {
  ToolkitVersion version;
  bool is_sure = false;  // rather than the likeliest of those that the log mentions
  std::string assumption;
};

class Failure {
 public:
  // `lead` is the message that is to be explained. `gpu` may be empty.
  Failure(const Observations& seen, const Occurrence& lead, const Target& gpu,
          const Knowledge& knowledge);
  Failure(const Failure&) = delete;
  Failure& operator=(const Failure&) = delete;

  const Observations& seen() const { return seen_; }
  const Occurrence& lead() const { return lead_; }
  const Knowledge& knowledge() const { return machine_.knowledge(); }
  const Target& target() const { return target_; }
  // Where the GPU is not known, this has one that is newer than the tables.
  const rules::Machine& machine() const { return machine_; }

  // The newest CUDA release that the driver implements.
  std::optional<ToolkitVersion> driver_cuda() const;
  const std::optional<ProgramCuda>& program_cuda() const { return program_cuda_; }
  // Null unless it may be what failed.
  const LoggedPackage* torch() const;
  // The default build of that release, where it may be the one in use.
  const Build* torch_build() const;
  // The architecture that a compiler was asked for.
  std::optional<Arch> compiled_for() const;

  // The first value that any message gives for a placeholder, or empty.
  std::string stated(const std::string& name) const;

  // False also where the log does not tell.
  bool is_linux() const;
  Installer installer() const;
  // An empty plan for the log's shell and Python.
  Plan new_plan() const;

  bool holds(const Condition& condition) const;

 private:
  std::optional<ProgramCuda> find_program_cuda() const;
  bool holds_term(std::string_view term) const;
  bool named_driver_suffices() const;
  bool has_clue(const std::string& clue) const;

  const Observations& seen_;
  const Occurrence& lead_;
  Target target_;
  Target judged_;
  rules::Machine machine_;
  std::optional<ProgramCuda> program_cuda_;
};

// Whether the log is from a machine with AMD's GPUs, and none of NVIDIA's.
bool is_from_amd(const Observations& seen);

// The log's machine with this GPU.
Target target_with(const Observations& seen, const Target& gpu);

}  // namespace kernfit::diagnose
