// GET requests over HTTP/1.1.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <functional>
#include "io/net/url.h"

namespace kernfit::io {

struct HttpSettings {
  std::chrono::seconds timeout{};
  // Read for the proxy, the certificates to trust and the temporary folder.
  std::map<std::string, std::string> variables;
  // Gives the Authorization header: the present one, or with a challenge, a new one. It goes only
  // to the server that is asked first.
  std::function<std::string(const std::string& challenge)> authorisation = nullptr;

  // The first of these variables that is set and not empty.
  std::string first_of(const std::vector<std::string>& names) const;
};

class HttpResponse {
 public:
  virtual ~HttpResponse() = default;

  virtual int status() const = 0;
  // Empty if it is absent.
  virtual std::string header(const std::string& name) const = 0;
  // The next bytes of the body. Zero means its end; a body that is cut off throws.
  virtual std::size_t read(std::span<char> out) = 0;
};

// Follows redirects. `headers` are whole lines. Throws PassingError where another attempt may work.
std::unique_ptr<HttpResponse> http_get(Url url, const std::vector<std::string>& headers,
                                       const HttpSettings& settings);

}  // namespace kernfit::io
