#include "diagnose/watch/monitor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "diagnose/watch/memory_log.h"
#include "io/bytes.h"
#include "targets/driver_libraries.h"

namespace kernfit::diagnose {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kLongestPatience = 2;

double own_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

// The thread may outlive the Lookout: reading /proc can block on a process that is stuck.
struct Monitor::Shared {
  const Clock::time_point start = Clock::now();
  const os::Descriptor wake{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<double> last_alarm = -1;
  std::atomic<double> deadline = -1;  // for a first sample; set once the command has ended
  std::future<void> done;

  std::function<void()> chore;
  os::Descriptor samples;
  std::string unfinished_line;
  MemoryLog memory;
  std::vector<SeenProgram> programs;

  double now() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

  void read_samples(ProcessTree& tree) {
    std::array<char, 64 * kKiB> piece{};
    const ssize_t got = ::read(samples.get(), piece.data(), piece.size());
    if (got <= 0) samples = os::Descriptor();
    unfinished_line.append(piece.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    for (std::size_t end = 0; (end = unfinished_line.find('\n')) != std::string::npos;) {
      memory.add(std::string_view(unfinished_line).substr(0, end), now(), tree);
      unfinished_line.erase(0, end + 1);
    }
  }

  void watch(pid_t command) {
    ProcessTree tree(command);
    double next_look = 0.005;
    double next_alarm = 0;
    while (deadline < 0 || (now() < deadline && samples.is_open() && !memory.has_samples())) {
      std::array<pollfd, 2> events = {{{samples.get(), POLLIN, 0}, {wake.get(), POLLIN, 0}}};
      ::poll(events.data(), events.size(),
             std::clamp(static_cast<int>((next_look - now()) * 1000), 1, 100));
      if (events[0].revents != 0) read_samples(tree);
      chore();
      eventfd_t alarms = 0;
      const bool is_alarmed = ::eventfd_read(wake.get(), &alarms) == 0 && now() >= next_alarm;
      if (deadline >= 0 || (!is_alarmed && now() < next_look)) continue;
      const double before = own_seconds();
      tree.refresh();
      tree.look(programs);
      // Often while libraries are being loaded, and later for 0.2% of one core.
      const double rest = std::max(500 * (own_seconds() - before), 1.0);
      next_look = now() + std::min(now() / 3 + 0.005, rest);
      if (is_alarmed) next_alarm = now() + rest;
    }
  }
};

Monitor::Monitor(const os::Environment& environment, std::function<void()> chore)
    : probe_(targets::start_probe({"watch"}, environment)), shared_(std::make_shared<Shared>()) {
  shared_->chore = std::move(chore);
  shared_->samples = probe_.take_report();
}

void Monitor::start(pid_t command) {
  std::packaged_task<void()> task([shared = shared_.get(), command] { shared->watch(command); });
  std::future<void> done = task.get_future();
  try {
    std::thread([keep = shared_, task = std::move(task)]() mutable { task(); }).detach();
    shared_->done = std::move(done);
  } catch (const std::system_error&) {
    return;  // the command runs unwatched
  }
}

void Monitor::alarm() {
  shared_->last_alarm = shared_->now();
  ::eventfd_write(shared_->wake.get(), 1);
}

void Monitor::finish(bool is_patient, RunRecord& record) {
  record.seconds = shared_->now();
  shared_->deadline = record.seconds + (is_patient ? kLongestPatience : 0);
  ::eventfd_write(shared_->wake.get(), 1);
  const std::chrono::duration<double> longest(kLongestPatience + 1);
  if (!shared_->done.valid() || shared_->done.wait_for(longest) != std::future_status::ready)
    return;
  const double alarm = shared_->last_alarm;
  constexpr double kLongestEnding = 10;
  const bool is_of_ending = alarm >= 0 && alarm > record.seconds - kLongestEnding;
  record.gpus = shared_->memory.finish(is_of_ending ? alarm : record.seconds, record.seconds);
  record.programs = std::move(shared_->programs);
}

}  // namespace kernfit::diagnose
