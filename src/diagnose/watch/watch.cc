#include "diagnose/watch/watch.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <optional>

#include "base/text.h"
#include "diagnose/watch/driver_log.h"
#include "diagnose/watch/job.h"
#include "diagnose/watch/monitor.h"
#include "diagnose/watch/processes.h"
#include "diagnose/watch/relay.h"
#include "io/bytes.h"

namespace kernfit::diagnose {
namespace {

// Joins the two outputs into one log, without tearing their lines.
class OutputLog {
 public:
  explicit OutputLog(const Knowledge& knowledge) : knowledge_(knowledge) {}

  void add(std::size_t stream, std::string_view bytes) {
    constexpr std::size_t kLongestHeld = 64 * kKiB;
    const std::lock_guard lock(mutex_);
    try {
      std::string& held = unfinished_.at(stream);
      const std::size_t end = held.size() > kLongestHeld ? bytes.size() : bytes.rfind('\n') + 1;
      if (end > 0) pass(std::exchange(held, {}));
      pass(bytes.substr(0, end));
      held += bytes.substr(end);
    } catch (const std::exception&) {
      is_broken_ = true;
    }
  }

  std::unique_ptr<LogReader> finish() {
    for (std::size_t stream = 0; stream < unfinished_.size(); ++stream) {
      add(stream, unfinished_.at(stream).empty() ? "" : "\n");
    }
    return is_broken_ ? nullptr : std::move(reader_);
  }

 private:
  void pass(std::string_view text) {
    constexpr double kSearchedEachSecond = 32 * kMiB;
    if (is_broken_ || text.empty()) return;
    if (!reader_) reader_ = std::make_unique<LogReader>(knowledge_);
    // Searching a flood in full would hold the command up.
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> pause = now - std::exchange(last_time_, now);
    allowance_ = std::min(allowance_ + pause.count() * kSearchedEachSecond, kSearchedEachSecond);
    allowance_ = std::max(allowance_ - static_cast<double>(text.size()), 0.0);
    reader_->hurry(allowance_ < kMiB);
    reader_->add(text);
  }

  const Knowledge& knowledge_;
  std::mutex mutex_;
  std::array<std::string, 2> unfinished_;
  std::unique_ptr<LogReader> reader_;
  std::chrono::steady_clock::time_point last_time_;
  double allowance_ = 0;
  bool is_broken_ = false;
};

// Only the time matters, and a flood is no error message.
bool looks_alarming(std::string_view bytes) {
  return bytes.size() < 16 * kKiB &&
         (contains(bytes, "rror") || contains(bytes, "RROR") || contains(bytes, "FAIL"));
}

}  // namespace

void reserve_standard_descriptors() {
  for (int each = STDIN_FILENO; each <= STDERR_FILENO; ++each) {
    if (::fcntl(each, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

WatchedRun watch_command(const std::vector<std::string>& command, os::Environment environment,
                         const Knowledge& knowledge) {
  const std::optional<OomKills> kills_before = count_oom_kills("");
  Job job;
  const auto driver_log = std::make_shared<const DriverLog>(environment);
  Monitor monitor(environment, [driver_log] { driver_log->trim(); });
  OutputLog log(knowledge);
  Relay output(STDOUT_FILENO);
  std::optional<Relay> own_errors;
  if (!is_same_place(STDOUT_FILENO, STDERR_FILENO)) own_errors.emplace(STDERR_FILENO);
  int errors_end = output.commands_end() == STDOUT_FILENO ? STDERR_FILENO : output.commands_end();
  if (own_errors) errors_end = own_errors->commands_end();

  monitor.start(job.start(command, environment.entries(), output.commands_end(), errors_end));
  std::vector<Relay*> relays = {&output};
  if (own_errors) relays.push_back(&*own_errors);
  for (std::size_t stream = 0; stream < relays.size(); ++stream) {
    relays[stream]->start([&, stream](std::string_view bytes) {
      if (looks_alarming(bytes)) monitor.alarm();
      log.add(stream, bytes);
    });
  }

  WatchedRun run;
  RunRecord& record = run.record;
  record.ending = job.wait([&] { return std::ranges::count_if(relays, &Relay::copy_size) > 0; },
                           [&] { std::ranges::for_each(relays, &Relay::settle); });
  for (Relay* relay : relays) {
    relay->finish();
    if (run.write_error == 0) run.write_error = relay->write_error();
  }
  try {
    monitor.finish(record.ending.is_failure(), record);
    run.output = log.finish();
    record.driver_log = driver_log->last_lines();
    record.oom_kills = count_oom_kills("");
    if (record.oom_kills && kills_before) record.oom_kills->count -= kills_before->count;
  } catch (const std::exception&) {
    run.output.reset();
  }
  return run;
}

}  // namespace kernfit::diagnose
