#include "diagnose/watch/job.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "diagnose/watch/relay.h"
#include "io/file.h"
#include "os/embedded_program.h"

namespace kernfit::diagnose {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kBySignal = 128;

sigset_t set_of(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  return set;
}

sigset_t all_signals() {
  sigset_t set;
  ::sigfillset(&set);
  return set;
}

// Lets the signal do to kernfit what it does by default.
void suffer(int signal) {
  const sigset_t set = set_of(signal);
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

// Answers, for each signal that it is asked about, whether it got that too.
[[noreturn]] void be_witness(int socket) {
  close_all_but(socket, socket);
  // `pkill kernfit` must not look like a signal to the whole group.
  ::prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  for (int signal = 0; ::read(socket, &signal, sizeof signal) == sizeof signal;) {
    const sigset_t set = set_of(signal);
    // A scheduler signals a job's processes one after the other.
    const timespec patience{0, 20'000'000};
    const char answer = ::sigtimedwait(&set, nullptr, &patience) == signal ? 1 : 0;
    if (::write(socket, &answer, 1) != 1) break;
  }
  ::_exit(0);
}

}  // namespace

Job::Job() {
  const sigset_t all = all_signals();
  ::pthread_sigmask(SIG_BLOCK, &all, &old_mask_);
  // If it were ignored, the command would leave no exit status.
  const struct sigaction by_default {};
  ::sigaction(SIGCHLD, &by_default, &old_child_action_);
  start_witness();
}

Job::~Job() {
  if (witness_pid_ > 0 && ::kill(witness_pid_, SIGKILL) == 0) ::waitpid(witness_pid_, nullptr, 0);
}

// A signal does not tell whether it went to kernfit alone or to its whole group, where the command
// has it already. A second Ctrl-C often means "do not save", so it must not arrive twice.
void Job::start_witness() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  witness_ = os::Descriptor(ends[0]);
  const os::Descriptor other_end(ends[1]);
  witness_pid_ = ::fork();
  if (witness_pid_ == 0) be_witness(other_end.get());
}

bool Job::reached_group(int signal) const {
  char answer = 0;
  return ::send(witness_.get(), &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
         ::read(witness_.get(), &answer, 1) == 1 && answer != 0;
}

void Job::pass_on(int signal) const {
  if (!reached_group(signal)) {
    ::kill(pid_, signal);
  } else if (::getpgid(pid_) == pid_ && ::getpgrp() == ::getpid()) {
    // It made a group of its own. Without kernfit, that would have been the job's.
    ::kill(-pid_, signal);
  }
}

pid_t Job::start(std::vector<std::string> command, std::vector<std::string> environment, int output,
                 int errors) {
  const std::vector<char*> arguments = os::pointers_to(command);
  const std::vector<char*> variables = os::pointers_to(environment);
  std::array<int, 2> ends = {-1, -1};
  static_cast<void>(::pipe2(ends.data(), O_CLOEXEC));
  const os::Descriptor failure(ends[0]);
  pid_ = ::fork();
  int error = errno;
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // `kill -9` is meant for the command
    if (output != STDOUT_FILENO) ::dup2(output, STDOUT_FILENO);
    if (errors != STDERR_FILENO) ::dup2(errors, STDERR_FILENO);
    ::sigaction(SIGCHLD, &old_child_action_, nullptr);
    ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    ::execvpe(arguments.front(), arguments.data(), variables.data());
    error = errno;
    ::_exit(::write(ends[1], &error, sizeof error) > 0 ? kNotExecutable : kNotFound);
  }
  ::close(ends[1]);
  if (pid_ > 0 && ::read(failure.get(), &error, sizeof error) <= 0) return pid_;
  if (error == ENOENT) throw CannotStart(command.front() + ": command not found", kNotFound);
  throw CannotStart(command.front() + ": " + io::describe_error(error), kNotExecutable);
}

Ending Job::wait(const std::function<bool()>& resize,
                 const std::function<void()>& before_stopping) {
  const sigset_t all = all_signals();
  bool is_asked_to_stop = false;
  int status = 0;
  for (;;) {
    if (::waitpid(pid_, &status, WNOHANG | WUNTRACED) == pid_) {
      if (!WIFSTOPPED(status)) break;
      // Whoever sends SIGSTOP to the command alone will continue it alone.
      if (WSTOPSIG(status) == SIGSTOP && !std::exchange(is_asked_to_stop, false)) continue;
      before_stopping();
      suffer(WSTOPSIG(status));
    }
    const int signal = ::sigwaitinfo(&all, nullptr);
    if (signal <= 0 || signal == SIGCHLD) continue;
    is_asked_to_stop = signal == SIGTSTP || (is_asked_to_stop && signal != SIGCONT);
    // The command may have asked for the size before it was copied.
    const bool is_resized = (signal == SIGWINCH || signal == SIGCONT) && resize();
    pass_on(signal);
    if (is_resized) ::kill(::getpgrp() == ::getpid() ? 0 : pid_, SIGWINCH);
  }
  // These were meant for the command.
  const timespec at_once{};
  while (::sigtimedwait(&all, nullptr, &at_once) > 0) continue;
  ::sigaddset(&old_mask_, SIGPIPE);
  ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
  if (WIFSIGNALED(status)) return {kBySignal + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status), std::nullopt};
}

void end_like(const Ending& ending) {
  if (ending.signal) {
    ::prctl(PR_SET_DUMPABLE, 0);  // a core of kernfit would overwrite the command's
    suffer(*ending.signal);
  }
  ::_exit(ending.exit_code);
}

}  // namespace kernfit::diagnose
