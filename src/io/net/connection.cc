#include "io/net/connection.h"

#include <fmt/format.h>
#include <netdb.h>
#include <nss.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>

#include "io/file.h"

namespace kernfit::io {
namespace {

void prepare_process() {
  static std::once_flag once;
  std::call_once(once, [] {
    // A static program must load neither the system's NSS modules nor what its openssl.cnf names.
    __nss_configure_lookup("hosts", "files dns");
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    // OpenSSL writes to its socket without MSG_NOSIGNAL.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  });
}

// Reading the certificates is slow, so connections share the result.
SSL_CTX* tls_context(const std::vector<std::string>& trusted) {
  static std::mutex mutex;
  static std::map<std::vector<std::string>, std::shared_ptr<SSL_CTX>> contexts;
  const std::lock_guard lock(mutex);
  std::shared_ptr<SSL_CTX>& context = contexts[trusted];
  if (context) return context.get();

  context.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const std::vector<std::string> of_systems = {"/etc/ssl/certs/ca-certificates.crt",
                                               "/etc/pki/tls/certs/ca-bundle.crt",
                                               "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  for (const std::string& path : trusted.empty() ? of_systems : trusted) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path, ignored);
    SSL_CTX_load_verify_locations(context.get(), is_folder ? nullptr : path.c_str(),
                                  is_folder ? path.c_str() : nullptr);
  }
  return context.get();
}

}  // namespace

void Connection::FreeTls::operator()(ssl_st* tls) const {
  SSL_free(tls);
}

Connection::Connection(const std::string& host, const std::string& port,
                       std::chrono::seconds timeout)
    : timeout_(timeout) {
  prepare_process();
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  if (::getaddrinfo(host.c_str(), port.c_str(), &wanted, &first) != 0) {
    throw ReadError("the name " + host + " cannot be resolved");
  }
  const std::shared_ptr<addrinfo> addresses(first, ::freeaddrinfo);

  int error = 0;
  int timeouts = 0;
  for (const addrinfo* each = first; each != nullptr && timeouts < 2; each = each->ai_next) {
    restart_clock();
    socket_ =
        os::Descriptor(::socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const bool connected =
        socket_.is_open() && ::connect(socket_.get(), each->ai_addr, each->ai_addrlen) == 0;
    error = connected ? 0 : errno;
    if (error == EINPROGRESS) {
      socklen_t size = sizeof error;
      error = ETIMEDOUT;
      if (is_ready_in_time(POLLOUT))
        ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) return;
    if (error == ETIMEDOUT) ++timeouts;
  }
  throw PassingError(fmt::format("cannot connect to {}: {}", host, describe_error(error)));
}

void Connection::start_tls(const std::string& host, const std::vector<std::string>& trusted) {
  tls_.reset(SSL_new(tls_context(trusted)));
  if (!tls_) throw std::bad_alloc();
  SSL_set_fd(tls_.get(), socket_.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) != 1) {
    SSL_set1_host(tls_.get(), host.c_str());
    SSL_set_tlsext_host_name(tls_.get(), host.c_str());
  }
  while (true) {
    ERR_clear_error();
    const int result = SSL_connect(tls_.get());
    if (result == 1) return;
    if (const long check = SSL_get_verify_result(tls_.get()); check != X509_V_OK) {
      throw ReadError(fmt::format(
          "the server's certificate is not trusted ({}); SSL_CERT_FILE can name its authority",
          X509_verify_cert_error_string(check)));
    }
    if (!await_retry(result, POLLIN)) throw PassingError("the server closed the connection");
  }
}

bool Connection::is_ready_in_time(short events) const {
  pollfd request{socket_.get(), events, 0};
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    if (::poll(&request, 1, static_cast<int>(left.count())) > 0) return true;
  }
}

void Connection::wait_for(short events) const {
  if (!is_ready_in_time(events)) {
    throw PassingError(fmt::format("timed out: the server stalled for {} s", timeout_.count()));
  }
}

bool Connection::await_retry(long result, short events) const {
  int error = result == 0 ? 0 : errno;
  if (tls_) {
    const int outcome = SSL_get_error(tls_.get(), static_cast<int>(result));
    if (outcome == SSL_ERROR_SSL) {
      const char* reason = ERR_reason_error_string(ERR_get_error());
      throw PassingError(fmt::format("TLS failed: {}", reason != nullptr ? reason : "no reason"));
    }
    if (outcome == SSL_ERROR_ZERO_RETURN) return false;
    if (outcome != SSL_ERROR_SYSCALL) error = EAGAIN;
    events = outcome == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
  }
  if (error == 0) return false;
  if (error != EAGAIN && error != EINTR) throw PassingError(describe_error(error));
  wait_for(events);
  return true;
}

void Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ERR_clear_error();
    const long sent = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                           : ::send(socket_.get(), bytes.data(), bytes.size(), 0);
    if (sent > 0) {
      bytes.remove_prefix(sent);
    } else if (!await_retry(sent, POLLOUT)) {
      throw PassingError("the server closed the connection");
    }
  }
}

std::size_t Connection::read(std::span<char> out) {
  while (true) {
    ERR_clear_error();
    const long got = tls_ ? SSL_read(tls_.get(), out.data(), static_cast<int>(out.size()))
                          : ::recv(socket_.get(), out.data(), out.size(), 0);
    if (got > 0) return got;
    if (!await_retry(got, POLLIN)) return 0;
  }
}

}  // namespace kernfit::io
