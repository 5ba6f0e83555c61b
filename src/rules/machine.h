// Resolves a Target to the facts that the rules need: which architecture, and what its driver can
// do.
#pragma once

#include <cstdint>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/finding.h"
#include "model/target.h"

namespace kernfit::rules {

enum class Answer : std::uint8_t { kNo, kUnknown, kYes };

class Machine {
 public:
  // The target must have a capability. Without a driver of its own it gets the newest for its GPU.
  Machine(const Target& target, const Knowledge& knowledge);

  const Knowledge& knowledge() const { return knowledge_; }
  const Target& target() const { return target_; }
  Capability capability() const { return capability_; }
  // Null for a GPU newer than the tables.
  const Architecture* architecture() const { return architecture_; }
  bool is_tegra() const { return architecture_ != nullptr && architecture_->tegra; }
  bool is_windows() const { return target_.platform && target_.platform->is_windows(); }

  // Choosing another build takes longer than the judging, and is spared where only verdicts count.
  bool wants_advice() const { return wants_advice_; }
  Machine without_advice() const {
    Machine copy = *this;
    copy.wants_advice_ = false;
    return copy;
  }

  const Driver& driver() const { return driver_; }
  bool driver_is_assumed() const { return !target_.driver && !target_.driver_cuda; }
  bool driver_is_newer_than_tables() const { return !driver_.ptx; }

  // The newest CUDA release that any driver for this GPU implements; nothing while it gets new
  // ones.
  std::optional<ToolkitVersion> last_cuda() const;

  // Whether a program built with that toolkit starts on this driver.
  Answer runs_programs_of(ToolkitVersion toolkit) const;
  bool may_run_programs_of(ToolkitVersion toolkit) const {
    return runs_programs_of(toolkit) != Answer::kNo;
  }
  Answer compiles(PtxVersion ptx) const;
  bool reads_zstd() const { return driver_.cuda >= knowledge_.zstd_floor(); }

  // The oldest driver that starts such a program, and the oldest that implements a CUDA release in
  // full. Nothing if the tables do not say, or on a Jetson.
  std::optional<DriverVersion> driver_for_programs_of(ToolkitVersion toolkit) const;
  std::optional<DriverVersion> driver_for(ToolkitVersion cuda) const;

  // Every driver for this GPU that differs from the one before in what it can do, oldest first.
  std::vector<Driver> possible_drivers() const;

 private:
  Driver driver_of(const Toolkit& toolkit) const;
  Driver stated_driver() const;
  Driver newest_driver() const;
  // The answer for something newer than the tables.
  Answer beyond_tables() const;

  const Knowledge& knowledge_;
  const Target& target_;
  const Architecture* architecture_;
  Capability capability_;
  Driver driver_;
  bool wants_advice_ = true;
};

}  // namespace kernfit::rules
