#include "diagnose/watch/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "io/bytes.h"

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kPipeSize = kMiB;
constexpr std::size_t kPiece = 128 * kKiB;
constexpr int kTickMilliseconds = 50;

bool is_same(const termios& a, const termios& b) {
  return a.c_iflag == b.c_iflag && a.c_oflag == b.c_oflag && a.c_lflag == b.c_lflag &&
         std::ranges::equal(a.c_cc, b.c_cc);
}

// A relay would accept what the real output refuses, so the command must meet these itself: a
// descriptor that is not for writing, a pipe without a reader, and a device such as /dev/full.
bool may_refuse_writes(int destination) {
  if ((::fcntl(destination, F_GETFL) & O_ACCMODE) == O_RDONLY) return true;
  pollfd state{destination, 0, 0};
  if (::poll(&state, 1, 0) > 0) return true;
  struct stat status {};
  if (::fstat(destination, &status) != 0 || ::isatty(destination) != 0) return false;
  const bool is_null = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
  return !is_null && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode));
}

}  // namespace

bool is_same_place(int first, int second) {
  struct stat a {};
  struct stat b {};
  return ::fstat(first, &a) == 0 && ::fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

void close_all_but(int first, int second) {
  constexpr rlim_t kMostTried = 4096;
  rlimit open_files{kMostTried, kMostTried};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  for (int each = 0; each < static_cast<int>(std::min(open_files.rlim_cur, kMostTried)); ++each) {
    if (each != first && each != second) ::close(each);
  }
}

Relay::Relay(int destination) : destination_(destination), wake_(::eventfd(0, EFD_CLOEXEC)) {
  const bool is_inherited = (::fcntl(destination, F_GETFD) & FD_CLOEXEC) == 0;
  if (!is_inherited || !wake_.is_open() || may_refuse_writes(destination)) return;
  if (::isatty(destination) != 0) {
    open_terminal();
  } else if (!open_file()) {
    open_pipe();
  }
}

// It controls no session: keys, signals and /dev/tty stay with the real terminal.
void Relay::open_terminal() {
  os::Descriptor master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 64> name{};
  if (::unlockpt(master.get()) != 0 || ::ptsname_r(master.get(), name.data(), name.size()) != 0)
    return;
  os::Descriptor slave(::open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (::tcgetattr(destination_, &modes_) != 0) return;
  // The real terminal turns line feeds into line ends, and once is enough.
  processing_ = modes_.c_oflag & OPOST;
  modes_.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  if (::tcsetattr(slave.get(), TCSANOW, &modes_) != 0) return;
  ::tcgetattr(master.get(), &modes_);
  source_ = std::move(master);
  commands_end_ = std::move(slave);
  is_terminal_ = true;
  copy_size();
}

bool Relay::open_file() {
  struct stat status {};
  if (::fstat(destination_, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const std::string path = "/proc/self/fd/" + std::to_string(destination_);
  source_ = os::Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const bool appends = (::fcntl(destination_, F_GETFL) & O_APPEND) != 0;
  ::lseek(source_.get(), appends ? status.st_size : ::lseek(destination_, 0, SEEK_CUR), SEEK_SET);
  is_file_ = source_.is_open();
  return is_file_;
}

void Relay::open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  source_ = os::Descriptor(ends[0]);
  commands_end_ = os::Descriptor(ends[1]);
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  ::fcntl(ends[0], F_SETPIPE_SZ, kPipeSize);
}

void Relay::start(Listener listener) {
  commands_end_ = os::Descriptor();
  listener_ = std::move(listener);
  if (!source_.is_open()) return;
  try {
    thread_ = std::thread(is_file_ ? &Relay::follow_file : &Relay::pass_on, this);
  } catch (const std::system_error&) {
    stay_behind();
  }
}

bool Relay::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(destination_, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written >= 0 || errno == EINTR) continue;
    pollfd writable{destination_, POLLOUT, 0};
    if (errno != EAGAIN || ::poll(&writable, 1, -1) < 0) return false;
  }
  return true;
}

void Relay::pass_on() {
  std::array<char, kPiece> piece;  // NOLINT(*-member-init): read() fills it
  // A child of the command may never stop writing.
  auto left_to_drain = static_cast<ssize_t>(2 * kPipeSize);
  while (left_to_drain > 0) {
    const bool is_last = is_finishing_;
    is_idle_ = false;
    const ssize_t got = ::read(source_.get(), piece.data(), piece.size());
    const bool is_empty = got < 0 && (errno == EAGAIN || errno == EINTR);
    copy_modes();
    if (got > 0) {
      const std::string_view bytes(piece.data(), static_cast<std::size_t>(got));
      const bool is_written = write_all(bytes);
      if (!is_written) write_error_ = errno;
      listener_(bytes);
      if (is_last) left_to_drain -= got;
      if (is_written) continue;
    }
    is_idle_ = true;
    if (is_empty && is_last) return;
    std::array<pollfd, 3> events = {
        {{source_.get(), POLLIN, 0}, {wake_.get(), POLLIN, 0}, {destination_, 0, 0}}};
    if (is_empty) ::poll(events.data(), events.size(), is_terminal_ ? kTickMilliseconds : -1);
    // Once nobody reads, the command must find its own output closed.
    if (!is_empty || (events[2].revents != 0 && events[0].revents == 0)) {
      const std::lock_guard lock(terminal_mutex_);
      source_ = os::Descriptor();
      return;
    }
  }
}

void Relay::follow_file() {
  std::array<char, kPiece> piece;  // NOLINT(*-member-init): read() fills it
  for (bool is_last = false; !is_last;) {
    pollfd woken{wake_.get(), POLLIN, 0};
    is_last = ::poll(&woken, 1, kTickMilliseconds) > 0;
    struct stat status {};
    ::fstat(source_.get(), &status);
    off_t at = ::lseek(source_.get(), 0, SEEK_CUR);
    if (at > status.st_size) at = ::lseek(source_.get(), 0, SEEK_SET);  // it was rotated
    for (ssize_t got = 1; got > 0 && at < status.st_size; at += got) {
      got = ::read(source_.get(), piece.data(), piece.size());
      if (got > 0) listener_({piece.data(), static_cast<std::size_t>(got)});
    }
  }
}

// curses sets the keyboard's modes through the output.
void Relay::copy_modes() {
  if (!is_terminal_) return;
  const std::lock_guard lock(terminal_mutex_);
  termios modes{};
  const bool is_in_front = ::tcgetpgrp(destination_) == ::getpgrp();
  if (::tcgetattr(source_.get(), &modes) != 0 || is_same(modes, modes_) || !is_in_front) return;
  modes_ = modes;
  modes.c_oflag |= processing_;
  ::tcsetattr(destination_, TCSANOW, &modes);
}

bool Relay::copy_size() {
  const std::lock_guard lock(terminal_mutex_);
  winsize real{};
  winsize own{};
  return is_terminal_ && ::ioctl(destination_, TIOCGWINSZ, &real) == 0 &&
         ::ioctl(source_.get(), TIOCGWINSZ, &own) == 0 &&
         std::memcmp(&real, &own, sizeof real) != 0 &&
         ::ioctl(source_.get(), TIOCSWINSZ, &real) == 0;
}

void Relay::settle() {
  constexpr int kMostWaits = 20;
  for (int waits = 0; waits == 0 || (!is_idle_ && waits < kMostWaits); ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  copy_modes();
}

void Relay::finish() {
  if (!thread_.joinable()) return;
  is_finishing_ = true;
  ::eventfd_write(wake_.get(), 1);
  thread_.join();
  stay_behind();
}

void Relay::stay_behind() {
  const os::Descriptor source = std::move(source_);
  if (is_file_ || !source.is_open() || ::fork() != 0) return;
  close_all_but(source.get(), destination_);
  ::fcntl(source.get(), F_SETFL, 0);
  std::array<char, kPiece> piece;  // NOLINT(*-member-init): read() fills it
  for (;;) {
    const ssize_t got = ::read(source.get(), piece.data(), piece.size());
    if (got <= 0 || !write_all({piece.data(), static_cast<std::size_t>(got)})) ::_exit(0);
  }
}

}  // namespace kernfit::diagnose
