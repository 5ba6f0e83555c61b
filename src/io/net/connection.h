// A TCP connection, with or without TLS, on which nothing waits past a deadline.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"
#include "os/descriptor.h"

struct ssl_st;

namespace kernfit::io {

// A failure that another attempt may not meet.
class PassingError : public ReadError {
 public:
  using ReadError::ReadError;
};

class Connection {
 public:
  Connection(const std::string& host, const std::string& port, std::chrono::seconds timeout);

  // `trusted` are files and folders of certificates; without any, the system's are used.
  void start_tls(const std::string& host, const std::vector<std::string>& trusted);

  // What follows must be done within the timeout.
  void restart_clock() { deadline_ = std::chrono::steady_clock::now() + timeout_; }
  void write(std::string_view bytes);
  // Zero means the end.
  std::size_t read(std::span<char> out);

 private:
  struct FreeTls {
    void operator()(ssl_st* tls) const;
  };

  bool is_ready_in_time(short events) const;
  void wait_for(short events) const;
  // Waits if the call that returned `result` should be made again. False at the end of the stream.
  bool await_retry(long result, short events) const;

  std::chrono::seconds timeout_;
  std::chrono::steady_clock::time_point deadline_;
  os::Descriptor socket_;
  std::unique_ptr<ssl_st, FreeTls> tls_;
};

}  // namespace kernfit::io
