// The caller may have threads, any signal handlers, closed standard streams and most of the
// machine's memory. So this uses posix_spawn rather than fork, and files in memory rather than
// pipes. It needs nothing newer than glibc 2.17.
#include "capi/child.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

__asm__(
    ".pushsection .rodata\n"
    "program_begin: .incbin \"" KERNFIT_PROGRAM
    "\"\n"
    "program_end:\n"
    ".popsection");
extern const char program_begin[] __attribute__((visibility("hidden")));
extern const char program_end[] __attribute__((visibility("hidden")));

enum { kReportNumber = 3 };

// Its number lies above those that the child's streams take.
static int memory_file(void) {
  const int first = (int)syscall(SYS_memfd_create, "kernfit", MFD_CLOEXEC);
  if (first < 0 || first > kReportNumber) return first;
  const int moved = fcntl(first, F_DUPFD_CLOEXEC, kReportNumber + 1);
  close(first);
  return moved;
}

static bool store_program(int file) {
  const char* next = program_begin;
  for (size_t left = (size_t)program_end - (size_t)program_begin; left > 0;) {
    const ssize_t written = write(file, next, left);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    next += written;
    left -= (size_t)written;
  }
  return true;
}

static char* read_back(int file) {
  const off_t size = lseek(file, 0, SEEK_END);
  char* text = size < 0 ? NULL : malloc((size_t)size + 1);
  if (text == NULL) return NULL;
  const ssize_t got = pread(file, text, (size_t)size, 0);
  text[got > 0 ? got : 0] = '\0';
  return text;
}

// Returns an errno value.
static int spawn(int program, int text, int json, const char* const* arguments, pid_t* child) {
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", program);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, text, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, text, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, json, kReportNumber);
  // kernfit waits for a child of its own, which an ignored SIGCHLD would hide from it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawn(child, path, &actions, &attributes, (char* const*)arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

bool run_child(const char* const* arguments, struct child_output* output) {
  const int program = memory_file();
  const int text = memory_file();
  const int json = memory_file();
  pid_t child = 0;
  const bool is_ready = program >= 0 && text >= 0 && json >= 0 && store_program(program);
  const int error = is_ready ? spawn(program, text, json, arguments, &child) : errno;
  if (error == 0) {
    // The caller's own handler may take the exit status, so nothing rests on that.
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    output->text = read_back(text);
    output->json = read_back(json);
  }
  close(program);
  close(text);
  close(json);
  errno = error;
  return error == 0;
}
