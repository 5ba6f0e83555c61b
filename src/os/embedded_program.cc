#include "os/embedded_program.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/sizes.h"

namespace kernfit::os {
namespace {

constexpr int kReportFd = 3;
constexpr std::chrono::milliseconds kPollInterval(20);

bool write_all(const Descriptor& file, std::string_view bytes) {
  return ::write(file.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
}

// For kernels without memfd_create. The file is gone by the time that it runs.
Descriptor store_in_temporary_folder(std::string_view image) {
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "kernfit-XXXXXX";
  if (error || ::mkdtemp(folder.data()) == nullptr) return Descriptor();
  const std::string path = folder + "/probe";
  const bool written =
      write_all(Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU)), image);
  Descriptor file(written ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  std::filesystem::remove_all(folder, error);
  return file;
}

Descriptor store(std::string_view image) {
  Descriptor memory(::memfd_create("kernfit-probe", MFD_CLOEXEC));
  if (memory.is_open() && write_all(memory, image)) return memory;
  return store_in_temporary_folder(image);
}

[[noreturn]] void become(int program, int report, int input, char** arguments, char** environment) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dump{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_dump);
  program = ::fcntl(program, F_DUPFD_CLOEXEC, kReportFd + 1);
  report = ::fcntl(report, F_DUPFD_CLOEXEC, kReportFd + 1);
  input = ::fcntl(input, F_DUPFD_CLOEXEC, kReportFd + 1);
  // A child stuck in the kernel must not hold the user's terminal or pipes open.
  const int null = ::open("/dev/null", O_RDWR);
  for (int standard = 0; standard < kReportFd; ++standard) ::dup2(null, standard);
  if (input >= 0) ::dup2(input, STDIN_FILENO);
  ::dup2(report, kReportFd);
  ::fexecve(program, arguments, environment);
  ::_exit(1);
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

EmbeddedProgram::EmbeddedProgram(std::string_view image, std::vector<std::string> arguments,
                                 std::vector<std::string> environment, int input) {
  const Descriptor program = store(image);
  std::array<int, 2> ends{};
  if (!program.is_open() || ::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  report_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  std::vector<char*> argument_pointers = pointers_to(arguments);
  std::vector<char*> environment_pointers = pointers_to(environment);
  pid_ = ::fork();
  if (pid_ == 0) {
    become(program.get(), childs_end.get(), input, argument_pointers.data(),
           environment_pointers.data());
  }
}

EmbeddedProgram::~EmbeddedProgram() {
  stop();
}

// False once the child has closed its end.
bool EmbeddedProgram::read_available(std::string& report) {
  pollfd readable{report_.get(), POLLIN, 0};
  if (::poll(&readable, 1, static_cast<int>(kPollInterval.count())) <= 0) return true;
  std::array<char, 64 * kKiB> buffer{};
  const ssize_t got = ::read(report_.get(), buffer.data(), buffer.size());
  if (got > 0 && report.size() < kMiB) report.append(buffer.data(), static_cast<std::size_t>(got));
  return got != 0;
}

ChildOutput EmbeddedProgram::finish(std::chrono::steady_clock::time_point deadline) {
  ChildOutput output;
  if (pid_ < 0) return output;
  while (read_available(output.report)) {
    // A process that the driver started may keep the pipe open after the child has gone.
    siginfo_t ended{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        ended.si_pid != 0) {
      read_available(output.report);
      break;
    }
    output.timed_out = std::chrono::steady_clock::now() >= deadline;
    if (output.timed_out) break;
  }
  output.signal = stop();
  return output;
}

// Returns the signal that ended the child. One that is stuck in the kernel is left behind.
std::optional<int> EmbeddedProgram::stop() {
  if (pid_ < 0) return std::nullopt;
  const pid_t pid = std::exchange(pid_, -1);
  ::kill(pid, SIGKILL);
  int status = 0;
  for (int tries = 0; tries < 1000 && ::waitpid(pid, &status, WNOHANG) == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt;
}

}  // namespace kernfit::os
