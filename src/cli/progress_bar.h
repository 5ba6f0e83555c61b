#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

namespace kernfit::cli {

// While it lives, and once a second has passed, shows on a terminal how far the reading has come.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  void keep_drawing();

  std::mutex mutex_;
  std::condition_variable ended_;
  bool is_over_ = false;
  std::thread thread_;
};

}  // namespace kernfit::cli
