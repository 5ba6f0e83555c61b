#include "cli/progress_bar.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/progress.h"
#include "os/terminal.h"
#include "report/terminal.h"

namespace kernfit::cli {
namespace {

std::string current_line() {
  constexpr std::uint64_t kCells = 30;
  const std::uint64_t total = reading_progress().total;
  const std::uint64_t done = std::min<std::uint64_t>(reading_progress().done, total);
  const unsigned candidates = reading_progress().candidates;
  std::string task = candidates == 0 ? "Reading" : fmt::format("Trying fix {}", candidates);
  if (total == 0) return task;
  return fmt::format("{} [{:<{}}] {} of {}", task, std::string(done * kCells / total, '#'), kCells,
                     report::format_size(done), report::format_size(total));
}

}  // namespace

ProgressBar::ProgressBar() {
  try {
    if (os::Terminal(os::Stream::kErrors).is_interactive())
      thread_ = std::thread([this] { keep_drawing(); });
  } catch (const std::system_error&) {
    // A limit on threads only costs the bar.
  }
}

ProgressBar::~ProgressBar() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_over_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void ProgressBar::keep_drawing() {
  std::unique_lock lock(mutex_);
  const os::Terminal terminal(os::Stream::kErrors);
  std::size_t width = 0;
  std::chrono::milliseconds pause(1000);
  // Spaces rather than a control code wipe the line, which works on a dumb terminal too.
  while (!ended_.wait_for(lock, pause, [&] { return is_over_; })) {
    // A line that wraps could not be overwritten.
    const std::string line = current_line().substr(0, terminal.width().value_or(80) - 1);
    width = std::max(width, line.size());
    terminal.write(fmt::format("\r{:<{}}", line, width));
    pause = std::chrono::milliseconds(100);
  }
  if (width > 0) terminal.write(fmt::format("\r{:<{}}\r", "", width));
}

}  // namespace kernfit::cli
