#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "io/bytes.h"

namespace kernfit::io {

// Decompressing one large member is the slowest step of reading a wheel, and cannot be shared. This
// gives it a thread that does nothing else, once the stream has proved long.
class ReadAhead final : public ByteStream {
 public:
  explicit ReadAhead(ByteStream& stream) : stream_(stream), size_(stream.size()) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() override;

  std::uint64_t size() const override { return size_; }
  std::size_t read(std::span<char> out) override;
  // Call it only after this stream has been read to its end.
  std::unique_ptr<ByteStream> reopen() const override { return stream_.reopen(); }

 private:
  void produce();

  ByteStream& stream_;
  std::uint64_t size_;
  std::uint64_t read_directly_ = 0;
  std::string current_;
  std::size_t used_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> ready_;
  std::vector<std::string> spare_;
  bool ended_ = false;
  std::exception_ptr error_;
  std::thread producer_;
};

}  // namespace kernfit::io
