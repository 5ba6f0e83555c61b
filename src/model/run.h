// What was seen while a command ran, before any rule has judged it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace kernfit::inline model {

struct Ending {
  int exit_code = 0;  // as a shell reports it
  std::optional<int> signal;

  // False for success, and for a command that was asked to end, as by Ctrl-C.
  bool is_failure() const;
  bool was_killed() const;
};

enum class Owner : std::uint8_t { kUnknown, kCommand, kOther };

struct MemoryHolder {
  int pid = 0;
  std::string name;
  std::optional<int> mib;
  Owner owner = Owner::kUnknown;
};

struct MemoryPoint {
  double seconds = 0;
  int used_mib = 0;
};

struct MemorySample : MemoryPoint {
  std::vector<MemoryHolder> holders;
};

struct GpuMemory {
  int index = 0;  // NVML's
  std::string uuid;
  std::string slice_uuid;  // where the figures are those of one MIG slice of that GPU
  int total_mib = 0;
  std::size_t samples = 0;  // taken while the command ran
  bool is_used = false;     // NVML listed one of the command's processes on it
  MemorySample first;
  MemorySample at_failure;          // the fullest sample around the failure
  std::vector<MemoryPoint> points;  // each is the peak until the next point

  int peak_mib() const;
  int percent(int mib) const;
};

struct SeenProgram {
  std::string file;
  std::string name;  // argv[0], which tells a virtual environment's Python from others
  std::string folder;
  std::vector<std::string> environment;
  std::set<std::string> libraries;
};

struct OomKills {
  long count = 0;
  bool is_of_group = false;  // rather than of the whole machine
};

struct RunRecord {
  Ending ending;
  double seconds = 0;
  std::vector<GpuMemory> gpus;
  std::vector<SeenProgram> programs;
  bool is_meant_for_cpu = false;        // the user hid every GPU
  std::vector<std::string> driver_log;  // its last few errors
  std::optional<OomKills> oom_kills;    // while it ran
};

}  // namespace kernfit::inline model
