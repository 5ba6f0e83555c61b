#include "io/read_ahead.h"

#include <system_error>
#include <utility>

namespace kernfit::io {
namespace {

constexpr std::uint64_t kLongStream = 32 * kMiB;
constexpr std::size_t kAheadBlock = kMiB;
constexpr std::size_t kMostBlocks = 4;

}  // namespace

ReadAhead::~ReadAhead() {
  if (!producer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  changed_.notify_all();
  producer_.join();
}

std::size_t ReadAhead::read(std::span<char> out) {
  if (!producer_.joinable() && read_directly_ >= kLongStream) {
    try {
      producer_ = std::thread([this] { produce(); });
    } catch (const std::system_error&) {
      read_directly_ = 0;  // a limit on threads only costs time
    }
  }
  if (!producer_.joinable()) {
    const std::size_t got = stream_.read(out);
    read_directly_ += got;
    return got;
  }
  if (used_ == current_.size()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty() || ended_; });
    if (ready_.empty() && error_) std::rethrow_exception(error_);
    if (ready_.empty()) return 0;
    spare_.push_back(std::exchange(current_, std::move(ready_.front())));
    ready_.pop_front();
    used_ = 0;
    changed_.notify_all();
  }
  const std::size_t got = current_.copy(out.data(), out.size(), used_);
  used_ += got;
  return got;
}

void ReadAhead::produce() {
  std::unique_lock lock(mutex_);
  while (!ended_) {
    std::string block;
    if (!spare_.empty()) {
      block = std::move(spare_.back());
      spare_.pop_back();
    }
    lock.unlock();
    std::exception_ptr error;
    try {
      block.resize(kAheadBlock);
      block.resize(stream_.read(block));
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    error_ = error;
    if (error || block.empty()) {
      ended_ = true;
    } else {
      ready_.push_back(std::move(block));
    }
    changed_.notify_all();
    changed_.wait(lock, [&] { return ready_.size() < kMostBlocks || ended_; });
  }
}

}  // namespace kernfit::io
