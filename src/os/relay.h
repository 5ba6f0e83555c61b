// Lets kernfit read one of a command's outputs, while the command writes to the same kind of thing
// as it would without kernfit: a terminal, a pipe, or the very file.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include <memory>
#include "os/event.h"
#include "os/process.h"

namespace kernfit::os {

class Relay {
 public:
  using Listener = std::function<void(std::string_view)>;

  // If the stream cannot be relayed, the command inherits it, and the listener is never called.
  explicit Relay(Stream destination);
  ~Relay();

  // What to give the command as that output.
  Connection commands_end() const {
    return commands_end_.is_open() ? Connection(&commands_end_) : Redirect::kInherited;
  }

  // Call it once the command has started. The listener runs on another thread, and must not throw.
  void start(Listener listener);
  // Gives the command's terminal the size of the real one. Returns whether that changed it.
  bool copy_size();
  // Gives what has been written a moment to arrive.
  void settle();
  // Passes on what is left. If the command's children still write, a process stays behind for them.
  void finish();
  // After finish(): why some of the output was lost, if any was.
  std::error_code write_error() const { return write_error_; }

 private:
  struct Modes;

  void open_terminal();
  bool open_file();
  void open_pipe();

  void pass_on();
  void follow_file();
  bool write_all(std::string_view bytes) const;
  void copy_modes();
  void stay_behind();

  File::Handle destination_;
  File source_;
  File commands_end_;
  Event wake_;
  bool is_file_ = false;
  std::error_code write_error_;
  Listener listener_;
  std::thread thread_;
  std::atomic<bool> is_finishing_ = false;
  std::atomic<bool> is_idle_ = true;

  std::mutex terminal_mutex_;     // for `modes_`, and for closing `source_`
  std::unique_ptr<Modes> modes_;  // null unless the destination is a terminal
};

}  // namespace kernfit::os
