#include "diagnose/watch/monitor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "diagnose/watch/memory_log.h"
#include "io/bytes.h"
#include "os/event.h"
#include "os/system.h"
#include "targets/driver_libraries.h"

namespace kernfit::diagnose {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kSecondsForFirstSample = 2;

}  // namespace

// The thread may outlive the Monitor: reading /proc can block on a process that is stuck.
struct Monitor::Shared {
  const Clock::time_point start = Clock::now();
  const os::Event wake{};
  std::atomic<double> last_error = -1;
  std::atomic<double> deadline = -1;  // for a first sample; set once the command has ended
  std::future<void> done;

  std::function<void()> on_tick;
  os::File samples;
  std::string unfinished_line;
  MemoryLog memory;
  std::vector<SeenProgram> programs;

  double now() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

  void read_samples(ProcessTree& tree) {
    std::array<char, 64 * kKiB> piece{};
    const std::size_t got = samples.read(piece);
    if (got == 0) samples = os::File();
    unfinished_line.append(piece.data(), got);
    for (std::size_t end = 0; (end = unfinished_line.find('\n')) != std::string::npos;) {
      memory.add(std::string_view(unfinished_line).substr(0, end), now(), tree);
      unfinished_line.erase(0, end + 1);
    }
  }

  void watch(os::ProcessId command) {
    ProcessTree tree(command);
    double next_scan = 0.005;
    double next_extra_scan = 0;
    while (deadline < 0 || (now() < deadline && samples.is_open() && !memory.has_samples())) {
      const int pause = std::clamp(static_cast<int>((next_scan - now()) * 1000), 1, 100);
      if (wake.wait(samples, std::chrono::milliseconds(pause))) read_samples(tree);
      on_tick();
      const bool is_extra_scan = wake.take() && now() >= next_extra_scan;
      if (deadline >= 0 || (!is_extra_scan && now() < next_scan)) continue;
      const double before = os::thread_seconds();
      tree.refresh();
      tree.record_programs(programs);
      // Scans are frequent at first, while libraries are loaded. Later they take 0.2% of one core.
      const double rest = std::max(500 * (os::thread_seconds() - before), 1.0);
      next_scan = now() + std::min(now() / 3 + 0.005, rest);
      if (is_extra_scan) next_extra_scan = now() + rest;
    }
  }
};

Monitor::Monitor(const os::Environment& environment, std::function<void()> on_tick)
    : probe_(targets::start_probe({"watch"}, environment)), shared_(std::make_shared<Shared>()) {
  shared_->on_tick = std::move(on_tick);
  shared_->samples = probe_.take_captured();
}

void Monitor::start(os::ProcessId command) {
  std::packaged_task<void()> task([shared = shared_.get(), command] { shared->watch(command); });
  std::future<void> done = task.get_future();
  try {
    std::thread([keep = shared_, task = std::move(task)]() mutable { task(); }).detach();
    shared_->done = std::move(done);
  } catch (const std::system_error&) {
    return;  // the command runs unwatched
  }
}

void Monitor::note_error() {
  shared_->last_error = shared_->now();
  shared_->wake.set();
}

void Monitor::finish(bool needs_sample, RunRecord& record) {
  record.seconds = shared_->now();
  shared_->deadline = record.seconds + (needs_sample ? kSecondsForFirstSample : 0);
  shared_->wake.set();
  const std::chrono::duration<double> longest(kSecondsForFirstSample + 1);
  if (!shared_->done.valid() || shared_->done.wait_for(longest) != std::future_status::ready)
    return;
  const double error_time = shared_->last_error;
  constexpr double kLongestEnding = 10;
  const bool led_to_exit = error_time >= 0 && error_time > record.seconds - kLongestEnding;
  record.gpus = shared_->memory.finish(led_to_exit ? error_time : record.seconds, record.seconds);
  record.programs = std::move(shared_->programs);
}

}  // namespace kernfit::diagnose
