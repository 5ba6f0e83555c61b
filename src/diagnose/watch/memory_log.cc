#include "diagnose/watch/memory_log.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kMostPoints = 240;
constexpr std::size_t kMostRecent = 400;
// Samples from this long before an error count too, since a library may retry before it reports
// one.
constexpr double kSecondsBeforeFailure = 2;

// Merges each pair of points into one, which keeps the higher use.
void halve(std::vector<MemoryPoint>& points) {
  for (std::size_t i = 0; i < points.size(); i += 2) {
    const MemoryPoint& next = points[std::min(i + 1, points.size() - 1)];
    points[i / 2] = {points[i].seconds, std::max(points[i].used_mib, next.used_mib)};
  }
  points.resize((points.size() + 1) / 2);
}

}  // namespace

void MemoryLog::add(std::string_view line, double seconds, ProcessTree& tree) {
  const std::vector<std::string_view> words = split(line, ' ');
  const std::optional<int> number = words.size() < 2 ? std::nullopt : parse_number(words[1]);
  if (!number) return;
  if (words[0] == "process" && words.size() > 2) {
    if (names_.size() > kMostRecent) names_.clear();
    names_[*number] = file_name(words[2]);
  }
  if (words[0] == "holders") add_holders(gpus_[*number], words, tree);
  if (words[0] != "sample" || words.size() < 4) return;
  History& history = gpus_[*number];
  history.whole.index = *number;
  history.whole.total_mib = parse_number(words[2]).value_or(0);
  if (words.size() > 4) history.whole.uuid = words[4];
  if (words.size() > 6) {
    history.whole.index = parse_number(words[5]).value_or(*number);
    history.whole.slice_uuid = words[6];
  }
  const int used = history.whole.total_mib - parse_number(words[3]).value_or(0);
  add_sample(history, {{seconds, used}, history.holders});
}

void MemoryLog::add_holders(History& history, const std::vector<std::string_view>& words,
                            ProcessTree& tree) {
  const std::vector<MemoryHolder> before = std::exchange(history.holders, {});
  for (std::size_t i = 2; i + 1 < words.size(); i += 2) {
    const int pid = parse_number(words[i]).value_or(0);
    const auto is_this = [&](const MemoryHolder& each) { return each.pid == pid; };
    // NVML lists a process twice if it uses both graphics and compute.
    if (find_first(history.holders, is_this) != nullptr) continue;
    const MemoryHolder* known = find_first(before, is_this);
    if (known == nullptr && !tree.has(pid)) tree.refresh();
    MemoryHolder holder = known != nullptr ? *known : MemoryHolder{pid, process_name(pid), {}, {}};
    holder.mib = parse_number(words[i + 1]);
    if (history.whole.samples == 0) history.first_pids.insert(pid);
    pids_are_ours_ = pids_are_ours_ || tree.has(pid);
    // In a container, NVML may report the host's process ids, or report every process as 1.
    const bool is_here = !holder.name.empty() && pid != 1 && known == nullptr;
    if (tree.has(pid)) {
      holder.owner = Owner::kCommand;
    } else if (pid != 1 && (pids_are_ours_ || is_here || history.first_pids.contains(pid))) {
      holder.owner = Owner::kOther;
    }
    if (holder.name.empty() && names_.contains(pid)) holder.name = names_.at(pid);
    history.whole.is_used = history.whole.is_used || holder.owner == Owner::kCommand;
    history.holders.push_back(std::move(holder));
  }
}

void MemoryLog::add_sample(History& history, MemorySample sample) {
  GpuMemory& whole = history.whole;
  if (whole.samples++ == 0) whole.first = sample;
  if (!whole.points.empty() && sample.seconds < whole.points.back().seconds + history.step) {
    whole.points.back().used_mib = std::max(whole.points.back().used_mib, sample.used_mib);
  } else {
    whole.points.push_back({sample.seconds, sample.used_mib});
  }
  if (whole.points.size() >= kMostPoints) {
    halve(whole.points);
    history.step = sample.seconds / static_cast<double>(whole.points.size());
  }
  history.recent.push_back(std::move(sample));
  if (history.recent.size() > kMostRecent) history.recent.pop_front();
}

std::vector<GpuMemory> MemoryLog::finish(double failure_seconds, double end_seconds) const {
  std::vector<GpuMemory> all;
  for (const auto& [index, history] : gpus_) {
    if (history.whole.total_mib <= 0) continue;
    GpuMemory& gpu = all.emplace_back(history.whole);
    gpu.at_failure = history.recent.back();
    for (const MemorySample& sample : history.recent) {
      if (sample.seconds > end_seconds) --gpu.samples;
      if (sample.seconds >= failure_seconds - kSecondsBeforeFailure &&
          sample.used_mib >= gpu.at_failure.used_mib && sample.seconds <= end_seconds)
        gpu.at_failure = sample;
    }
  }
  return all;
}

}  // namespace kernfit::diagnose
