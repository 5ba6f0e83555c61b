#include "io/net/http.h"

#include <algorithm>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <limits>
#include <optional>
#include <sstream>

#include "io/digest.h"
#include "io/net/connection.h"

namespace kernfit::io {
namespace {

namespace http = boost::beast::http;

class Response final : public HttpResponse {
 public:
  explicit Response(Connection connection) : connection_(std::move(connection)) {
    constexpr int kMostInterim = 8;
    connection_.restart_clock();
    for (int interim = 0; !parser_ || (status() < 200 && interim < kMostInterim); ++interim) {
      parser_.emplace();
      parser_->header_limit(64 * kKiB);
      parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
      while (!parser_->is_header_done()) parse_more();
    }
  }

  int status() const override { return static_cast<int>(parser_->get().result_int()); }
  std::string header(const std::string& name) const override {
    return std::string(parser_->get()[name]);
  }

  std::size_t read(std::span<char> out) override {
    // A server that sends a trickle is as good as stalled.
    const std::size_t least = std::min(out.size(), 4 * kKiB);
    connection_.restart_clock();
    http::buffer_body::value_type& body = parser_->get().body();
    body.data = out.data();
    body.size = out.size();
    while (out.size() - body.size < least && !parser_->is_done()) parse_more();
    return out.size() - body.size;
  }

  Connection release() { return std::move(connection_); }

 private:
  void parse_more() {
    boost::beast::error_code error = http::error::need_more;
    if (used_ < input_.size()) {
      error = {};
      used_ += parser_->put(boost::asio::buffer(input_) + used_, error);
    }
    if (error == http::error::need_more) return receive();
    if (error && error != http::error::need_buffer) {
      throw ReadError("the server's answer is not valid HTTP: " + error.message());
    }
  }

  void receive() {
    constexpr std::size_t kBlock = 64 * kKiB;
    input_.erase(0, std::exchange(used_, 0));
    const std::size_t held = input_.size();
    if (held > 2 * kBlock) throw ReadError("the server's answer is not valid HTTP");
    input_.resize(held + kBlock);
    input_.resize(held + connection_.read({&input_[held], kBlock}));
    if (input_.size() > held) return;
    boost::beast::error_code error = http::error::partial_message;
    if (parser_->is_header_done()) {
      error = {};
      parser_->put_eof(error);
    }
    if (error) throw PassingError("the download was cut off");
  }

  Connection connection_;
  std::optional<http::response_parser<http::buffer_body>> parser_;
  std::string input_;
  std::size_t used_ = 0;
};

bool is_exempt_from_proxy(const Url& url, const HttpSettings& settings) {
  std::istringstream names(settings.first_of({"no_proxy", "NO_PROXY"}));
  for (std::string name; std::getline(names, name, ',');) {
    std::erase(name, ' ');
    if (name.starts_with('.')) name.erase(0, 1);
    if (name == "*" || name == url.host || name == url.host_and_port() ||
        url.host.ends_with("." + name)) {
      return true;
    }
  }
  return false;
}

std::optional<Url> proxy_for(const Url& url, const HttpSettings& settings) {
  const std::string proxy = url.secure ? settings.first_of({"https_proxy", "HTTPS_PROXY"})
                                       : settings.first_of({"http_proxy", "HTTP_PROXY"});
  if (proxy.empty() || is_exempt_from_proxy(url, settings)) return std::nullopt;
  if (proxy.find("://") == std::string::npos) return Url::parse("http://" + proxy);
  if (!proxy.starts_with("http://")) throw ReadError("only an http:// proxy can be used");
  return Url::parse(proxy);
}

std::string login_line(const std::string& header, const Url& url) {
  return url.credentials.empty() ? "" : header + ": Basic " + to_base64(url.credentials) + "\r\n";
}

Connection tunnel(Connection connection, const Url& proxy, const Url& url) {
  connection.write("CONNECT " + url.host_and_port() + " HTTP/1.1\r\nHost: " + url.host_and_port() +
                   "\r\n" + login_line("Proxy-Authorization", proxy) + "\r\n");
  Response answer(std::move(connection));
  if (answer.status() != 200) {
    throw ReadError("the proxy refused, with HTTP " + std::to_string(answer.status()));
  }
  return answer.release();
}

std::vector<std::string> trusted_certificates(const HttpSettings& settings) {
  std::vector<std::string> paths;
  for (const char* name :
       {"SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    const std::string path = settings.first_of({name});
    if (!path.empty() && std::count(paths.begin(), paths.end(), path) == 0) paths.push_back(path);
  }
  return paths;
}

std::unique_ptr<HttpResponse> request(const Url& url, const std::vector<std::string>& headers,
                                      const HttpSettings& settings) {
  const std::optional<Url> proxy = proxy_for(url, settings);
  const Url& peer = proxy ? *proxy : url;
  Connection connection(peer.host, peer.port, settings.timeout);
  if (proxy && url.secure) connection = tunnel(std::move(connection), *proxy, url);
  if (url.secure) connection.start_tls(url.host, trusted_certificates(settings));

  const bool is_relayed = proxy && !url.secure;
  std::string text = "GET " + (is_relayed ? url.origin() : "") + url.target + " HTTP/1.1\r\n";
  text += "Host: " + url.authority() + "\r\n";
  text += "User-Agent: kernfit\r\nAccept-Encoding: identity\r\nConnection: close\r\n";
  text += login_line("Authorization", url);
  if (is_relayed) text += login_line("Proxy-Authorization", *proxy);
  for (const std::string& header : headers) text += header + "\r\n";
  connection.write(text + "\r\n");
  return std::make_unique<Response>(std::move(connection));
}

std::unique_ptr<HttpResponse> request_with_login(const Url& url,
                                                 const std::vector<std::string>& headers,
                                                 const HttpSettings& settings) {
  const auto attempt = [&](const std::string& challenge) {
    std::vector<std::string> all = headers;
    if (const std::string value = settings.authorisation(challenge); !value.empty())
      all.push_back("Authorization: " + value);
    return request(url, all, settings);
  };
  std::unique_ptr<HttpResponse> response = attempt("");
  const std::string challenge = response->header("WWW-Authenticate");
  return response->status() == 401 && !challenge.empty() ? attempt(challenge) : std::move(response);
}

}  // namespace

std::string HttpSettings::first_of(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    const auto found = variables.find(name);
    if (found != variables.end() && !found->second.empty()) return found->second;
  }
  return "";
}

std::unique_ptr<HttpResponse> http_get(Url url, const std::vector<std::string>& headers,
                                       const HttpSettings& settings) {
  constexpr int kMostRedirects = 10;
  const std::string first = url.origin();
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    std::unique_ptr<HttpResponse> response = settings.authorisation && url.origin() == first
                                                 ? request_with_login(url, headers, settings)
                                                 : request(url, headers, settings);
    const std::string location = response->header("Location");
    if (response->status() / 100 != 3 || location.empty()) return response;
    const Url next = url.follow(location);
    if (url.secure && !next.secure) throw ReadError("the server redirects from HTTPS to HTTP");
    url = next;
  }
  throw ReadError("the server redirects more than 10 times");
}

}  // namespace kernfit::io
