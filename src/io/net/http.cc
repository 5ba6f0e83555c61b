#include "io/net/http.h"

#include "io/digest.h"
#include "io/net/exchange.h"
#include "io/net/netrc.h"

namespace kernfit::io {
namespace {

std::string basic_authorisation(const Url& url, bool is_first_server,
                                const HttpSettings& settings) {
  std::string login = url.credentials;
  const bool has_password = !login.empty() && login.find(':') + 1 < login.size();
  // A redirect must not draw a password out of .netrc and onto an unencrypted connection.
  if (settings.reads_netrc && !has_password && (is_first_server || url.secure)) {
    const NetrcLogins found = find_netrc_logins(url.host, settings);
    if (!found.of_host.empty()) login = found.of_host;
    if (login.empty() && is_first_server) login = found.by_default;
  }
  return login.empty() ? "" : "Basic " + to_base64(login);
}

std::unique_ptr<HttpResponse> send_with_login(const HttpRequest& request, bool is_first_server,
                                              HttpSettings settings) {
  if (!is_first_server) {
    if (!request.form.empty()) throw ReadError("the server redirects a login to another server");
    settings.tls.client_certificate.clear();
    settings.authorisation = nullptr;
  }
  const auto attempt = [&](const std::string& authorisation) {
    HttpRequest whole = request;
    if (!authorisation.empty()) whole.headers.push_back("Authorization: " + authorisation);
    return start_exchange(whole, settings);
  };
  if (!settings.authorisation)
    return attempt(basic_authorisation(request.url, is_first_server, settings));

  std::unique_ptr<HttpResponse> response = attempt(settings.authorisation(""));
  const std::string challenge = response->header("www-authenticate");
  if (response->status() != 401 || challenge.empty()) return response;
  return attempt(settings.authorisation(challenge));
}

}  // namespace

std::string HttpSettings::first_of(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    const auto found = variables.find(name);
    if (found != variables.end() && !found->second.empty()) return found->second;
  }
  return "";
}

// libcurl could follow the redirects, but a registry's token has to be renewed between two of them.
std::unique_ptr<HttpResponse> http_request(HttpRequest request, const HttpSettings& settings) {
  constexpr int kMostRedirects = 10;
  const std::string first_server = request.url.origin();
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    std::unique_ptr<HttpResponse> response =
        send_with_login(request, request.url.origin() == first_server, settings);
    const std::string location = response->header("location");
    if (response->status() / 100 != 3 || location.empty()) return response;
    const Url next = request.url.follow(location);
    if (request.url.secure && !next.secure)
      throw ReadError("the server redirects from HTTPS to HTTP");
    request.url = next;
  }
  throw ReadError("the server redirects more than 10 times");
}

}  // namespace kernfit::io
