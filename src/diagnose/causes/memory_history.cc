#include "diagnose/causes/memory_history.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kernfit::diagnose {
namespace {

// A context alone takes more than this, and cuDNN's handle about as much.
constexpr int kSmallestUseMib = 64;
constexpr int kLeastRoomMib = 300;
constexpr int kFullPercent = 95;
constexpr int kRoomyPercent = 80;
constexpr std::size_t kFewSamples = 3;

std::string gib(int mib) {
  return fmt::format("{:.1f} GiB", mib / 1024.0);
}

bool is_full(const GpuMemory& gpu, int used_mib) {
  return gpu.percent(used_mib) >= kFullPercent || gpu.total_mib - used_mib < kLeastRoomMib;
}

std::string name_of(const MemoryHolder& holder) {
  return fmt::format("process {}{}", holder.pid,
                     holder.name.empty() ? "" : " (" + holder.name + ")");
}

std::string name_of(const GpuMemory& gpu) {
  return fmt::format("{}GPU {}", gpu.slice_uuid.empty() ? "" : "a MIG slice of ", gpu.index);
}

int held_by(Owner owner, const MemorySample& sample) {
  int mib = 0;
  for (const MemoryHolder& holder : sample.holders)
    mib += holder.owner == owner ? holder.mib.value_or(0) : 0;
  return mib;
}

// Without figures for the processes, what was in use at the start is taken for others'.
int held_by_others(const GpuMemory& gpu) {
  const MemorySample& sample = gpu.at_failure;
  const int own = held_by(Owner::kCommand, sample);
  if (own > 0) return sample.used_mib - own;
  return std::max(held_by(Owner::kOther, sample),
                  gpu.is_used ? 0 : std::min(gpu.first.used_mib, sample.used_mib));
}

std::vector<Evidence> holders_of(const GpuMemory& gpu) {
  constexpr std::size_t kMostShown = 3;
  std::vector<MemoryHolder> others = gpu.at_failure.holders;
  std::erase_if(others,
                [](const MemoryHolder& each) { return each.owner != Owner::kOther || !each.mib; });
  std::ranges::sort(others, std::greater(), &MemoryHolder::mib);
  others.resize(std::min(others.size(), kMostShown));
  std::vector<Evidence> lines;
  const int own = held_by(Owner::kCommand, gpu.at_failure);
  if (own > 0) lines.push_back({"held by", "this command: " + gib(own)});
  for (const MemoryHolder& holder : others)
    lines.push_back({"held by", name_of(holder) + ": " + gib(holder.mib.value_or(0))});
  if (lines.empty() || held_by(Owner::kUnknown, gpu.at_failure) > 0) {
    lines.push_back(
        {"held by", fmt::format("NVML does not tell whose it was; {} was in use at the start",
                                gib(gpu.first.used_mib))});
  }
  return lines;
}

bool driver_ran_out(const RunRecord& run) {
  return std::ranges::any_of(
      run.driver_log, [](const std::string& line) { return contains(line, "OUT_OF_MEMORY"); });
}

// Where nothing tells which slice is the command's, the figures may be another job's.
bool is_one_slice_of_many(const GpuMemory& gpu, const RunRecord& run) {
  return !gpu.slice_uuid.empty() && !gpu.is_used && run.gpus.size() > 1;
}

Assessment assess_full(const GpuMemory& gpu, const RunRecord& run, const Observations& seen) {
  Assessment assessment{Support::kLikely, {}, holders_of(gpu), true};
  const bool is_own = held_by_others(gpu) < gpu.total_mib / 4;
  std::string sure = "fairly: a full GPU is no proof, as frameworks keep memory in reserve";
  if (driver_ran_out(run)) {
    assessment.support = Support::kConfirmed;
    sure = "yes: the driver had just refused an allocation";
  } else if (is_own && (seen.has("jax") || seen.has("tensorflow"))) {
    assessment.support = Support::kOpen;
    sure = fmt::format("no: {} reserves most of the GPU whatever it needs",
                       seen.has("jax") ? "JAX" : "TensorFlow");
  }
  assessment.remarks.push_back(Evidence::certainty(sure));
  return assessment;
}

}  // namespace

const GpuMemory* gpu_in_question(const RunRecord& run) {
  const auto rank = [](const GpuMemory& gpu) {
    const bool has_grown = gpu.peak_mib() - gpu.first.used_mib >= kSmallestUseMib;
    // If no GPU shows any use, the first wins, since that is the one a program takes by default.
    return std::tuple(gpu.is_used, has_grown,
                      gpu.is_used || has_grown ? gpu.percent(gpu.at_failure.used_mib) : 0);
  };
  const auto found = std::ranges::max_element(run.gpus, {}, rank);
  return found == run.gpus.end() || is_one_slice_of_many(*found, run) ? nullptr : &*found;
}

Assessment assess_memory(const GpuMemory& gpu, const RunRecord& run, const Observations& seen) {
  const int last = gpu.at_failure.used_mib;
  const int peak = gpu.peak_mib();
  const std::string of_total = fmt::format("of {}", gib(gpu.total_mib));
  Assessment assessment{Support::kOpen, {}, {}, true};
  std::string figures = fmt::format("{} was {}% full at the failure, with {} {} free", name_of(gpu),
                                    gpu.percent(last), gib(gpu.total_mib - last), of_total);
  if (is_full(gpu, last)) {
    assessment = assess_full(gpu, run, seen);
  } else if (gpu.percent(last) > kRoomyPercent || driver_ran_out(run)) {
    assessment.remarks = holders_of(gpu);
    assessment.remarks.push_back(Evidence::certainty("no: one large request may not have fitted"));
  } else if (is_full(gpu, peak)) {
    assessment.support = Support::kUnlikely;
    figures += fmt::format("; it was {}% full only earlier", gpu.percent(peak));
  } else {
    assessment.support = gpu.samples < kFewSamples ? Support::kUnlikely : Support::kRefuted;
    figures = fmt::format(
        "{} was at most {}% full, {}, in {}; a briefer peak or one huge request would not show",
        name_of(gpu), gpu.percent(peak), of_total,
        counted(std::max<std::size_t>(gpu.samples, 1), "sample"));
  }
  assessment.remarks.insert(assessment.remarks.begin(), {"memory", figures});
  return assessment;
}

void assume_memory(const GpuMemory& gpu, Observations& seen) {
  constexpr double kMebibyte = 1 << 20;
  if (seen.memory.free) return;
  seen.memory.total = gpu.total_mib * kMebibyte;
  seen.memory.used.reset();
  seen.memory.free = (gpu.total_mib - gpu.at_failure.used_mib) * kMebibyte;
  seen.memory.own = (gpu.at_failure.used_mib - held_by_others(gpu)) * kMebibyte;
}

bool others_hold_little(const GpuMemory& gpu) {
  return held_by_others(gpu) < gpu.total_mib / 10;
}

std::string main_other_holder(const GpuMemory& gpu) {
  const MemoryHolder* most = nullptr;
  for (const MemoryHolder& holder : gpu.at_failure.holders) {
    if (holder.owner == Owner::kOther && (most == nullptr || holder.mib > most->mib))
      most = &holder;
  }
  return most != nullptr && most->mib > gpu.total_mib / 4 ? name_of(*most) : "";
}

}  // namespace kernfit::diagnose
