#include "subjects/container/helper_program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "io/file.h"
#include "io/temporary_file.h"
#include "os/embedded_program.h"
#include "os/environment.h"

namespace kernfit::subjects {
namespace {

// Ends the program if it still runs by then.
class RunningHelper {
 public:
  RunningHelper(pid_t pid, os::Descriptor answer, int output)
      : pid_(pid), answer_(std::move(answer)), output_(output) {}
  RunningHelper(const RunningHelper&) = delete;
  RunningHelper& operator=(const RunningHelper&) = delete;
  ~RunningHelper() {
    if (!has_ended_ && ::kill(pid_, SIGKILL) == 0) ::waitpid(pid_, nullptr, 0);
  }

  HelperOutcome finish(const std::string& name, std::chrono::seconds patience) {
    constexpr std::uint64_t kLargestSaved = 256 * kGiB;
    auto last_sign = std::chrono::steady_clock::now();
    std::uint64_t written = 0;
    int status = 0;
    // A process that it started may keep the pipe open, so the pipe's end is not waited for.
    for (bool has_more = true; !has_ended_ || has_more;) {
      has_ended_ = has_ended_ || ::waitpid(pid_, &status, WNOHANG) != 0;
      has_more = read_answer();
      struct stat saved {};
      const std::uint64_t size = output_ >= 0 && ::fstat(output_, &saved) == 0 ? saved.st_size : 0;
      if (text_.size() > kMiB) throw ReadError("too large: " + name + " printed over 1 MiB");
      if (size > kLargestSaved) throw ReadError("too large: " + name + " wrote over 256 GiB");
      const auto now = std::chrono::steady_clock::now();
      if (std::exchange(written, size) != size) last_sign = now;
      if (!has_ended_ && now - last_sign > patience)
        throw ReadError(name + " gave no answer in " + std::to_string(patience.count()) + " s");
    }
    return {WIFEXITED(status) && WEXITSTATUS(status) == 0, std::move(text_)};
  }

 private:
  // Waits a moment, and tells whether anything came.
  bool read_answer() {
    constexpr int kMomentMilliseconds = 10;
    pollfd readable{answer_.get(), POLLIN, 0};
    if (::poll(&readable, 1, has_ended_ ? 0 : kMomentMilliseconds) <= 0) return false;
    std::array<char, 64 * kKiB> piece{};
    const ssize_t got = ::read(answer_.get(), piece.data(), piece.size());
    if (got == 0) answer_ = os::Descriptor();
    if (got > 0) text_.append(piece.data(), static_cast<std::size_t>(got));
    return got > 0;
  }

  pid_t pid_;
  os::Descriptor answer_;
  int output_;
  bool has_ended_ = false;
  std::string text_;
};

}  // namespace

HelperOutcome run_helper(std::vector<std::string> command, const std::string& input,
                         const io::HttpSettings& settings, std::chrono::seconds patience,
                         int output) {
  io::TemporaryFile question = io::TemporaryFile::in_memory();
  question.write(input);
  ::lseek(question.descriptor(), 0, SEEK_SET);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw ReadError("cannot run " + command.front() + ": " + io::describe_error(errno));
  os::Descriptor answer(ends[0]);
  os::Descriptor helpers_end(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, question.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output >= 0 ? output : helpers_end.get(),
                                   STDOUT_FILENO);
  if (output >= 0) {
    posix_spawn_file_actions_adddup2(&actions, helpers_end.get(), STDERR_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  std::vector<std::string> variables = os::Environment{settings.variables}.entries();
  pid_t pid = 0;
  const int error =
      ::posix_spawnp(&pid, command.front().c_str(), &actions, nullptr,
                     os::pointers_to(command).data(), os::pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw ReadError("cannot run " + command.front() + ": " + io::describe_error(error));
  helpers_end = os::Descriptor();
  return RunningHelper(pid, std::move(answer), output).finish(command.front(), patience);
}

}  // namespace kernfit::subjects
