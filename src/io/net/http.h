// HTTP requests, with their redirects and logins. Several threads may send requests at once.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "io/net/url.h"

namespace kernfit::io {

// A failure that another attempt may not meet.
class TransientError : public ReadError {
 public:
  explicit TransientError(const std::string& message, std::chrono::seconds wait = {})
      : ReadError(message), retry_after(wait) {}

  std::chrono::seconds retry_after;
};

// The paths of PEM files.
struct TlsFiles {
  std::vector<std::string> authorities;  // trusted besides the usual ones
  std::string client_certificate;
  std::string client_key;
};

struct HttpSettings {
  // How long a server may stall.
  std::chrono::seconds timeout{};
  // Read for the proxy, the certificates to trust, .netrc and the temporary folder.
  std::map<std::string, std::string> variables;

  // The rest is for container registries.
  bool reads_netrc = true;
  TlsFiles tls = {};
  // Gives the Authorization header: the present one, or a new one that answers a challenge.
  std::function<std::string(const std::string& challenge)> authorisation = nullptr;
  // Gives the words to append to an error, from the body of the response that reported it.
  std::function<std::string(const std::string& body)> error_detail = nullptr;

  // The first of these variables that is set and not empty.
  std::string first_of(const std::vector<std::string>& names) const;
};

struct HttpRequest {
  Url url;
  std::vector<std::string> headers = {};  // whole lines
  std::string form = {};                  // if there is one, the request is a POST
};

class HttpResponse {
 public:
  virtual ~HttpResponse() = default;

  virtual int status() const = 0;
  // `name` is in lower case. The value is empty if it is absent, and a list if it is repeated.
  virtual std::string header(const std::string& name) const = 0;
  // Zero if the server names no time.
  virtual std::chrono::seconds retry_after() const = 0;
  // The next bytes of the body. Zero means its end; a body that is cut off throws.
  virtual std::size_t read(std::span<char> out) = 0;
};

// Follows redirects, but never from HTTPS to HTTP. A login, a form or a client certificate goes
// only to the server that is asked first. Throws ReadError or TransientError.
std::unique_ptr<HttpResponse> http_request(HttpRequest request, const HttpSettings& settings);

}  // namespace kernfit::io
