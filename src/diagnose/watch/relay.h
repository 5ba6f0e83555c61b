// Lets kernfit read one of a command's outputs, while the command writes to the same kind of thing
// as it would without kernfit: a terminal, a pipe, or the very file.
#pragma once

#include <sys/types.h>
#include <termios.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include "os/descriptor.h"

namespace kernfit::diagnose {

class Relay {
 public:
  using Listener = std::function<void(std::string_view)>;

  // Where it cannot be tapped, the command gets `destination` itself, and nothing is heard.
  explicit Relay(int destination);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { finish(); }

  int commands_end() const { return commands_end_.is_open() ? commands_end_.get() : destination_; }

  // Once the command has its end. The listener is called on another thread, and must not throw.
  void start(Listener listener);
  // True if the terminal's size had changed.
  bool copy_size();
  // Gives what has been written a moment to arrive.
  void settle();
  // Passes on what is left. If the command's children still write, a process stays behind for them.
  void finish();
  // After finish(): the errno with which some of the output was lost, or zero.
  int write_error() const { return write_error_; }

 private:
  void open_terminal();
  bool open_file();
  void open_pipe();

  void pass_on();
  void follow_file();
  bool write_all(std::string_view bytes) const;
  void copy_modes();
  void stay_behind();

  int destination_;
  os::Descriptor source_;
  os::Descriptor commands_end_;
  os::Descriptor wake_;
  bool is_terminal_ = false;
  bool is_file_ = false;
  int write_error_ = 0;
  Listener listener_;
  std::thread thread_;
  std::atomic<bool> is_finishing_ = false;
  std::atomic<bool> is_idle_ = true;

  std::mutex terminal_mutex_;  // for `modes_`, and for closing `source_`
  termios modes_{};
  tcflag_t processing_ = 0;  // the real terminal's OPOST
};

// Whether the two lead to one place, so that their order matters.
bool is_same_place(int first, int second);

// For a forked helper, which must not keep the user's pipes open.
void close_all_but(int first, int second);

}  // namespace kernfit::diagnose
