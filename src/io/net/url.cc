#include "io/net/url.h"

#include <fmt/format.h>
#include <strings.h>

#include <charconv>

#include "base/paths.h"
#include "io/bytes.h"

namespace kernfit::io {
namespace {

bool has_scheme(std::string_view text, std::string_view scheme) {
  return text.size() >= scheme.size() &&
         ::strncasecmp(text.data(), scheme.data(), scheme.size()) == 0;
}

// A space or a line break would end the request's first line.
std::string encode_target(std::string_view text) {
  std::string target = text.starts_with('/') ? "" : "/";
  for (const unsigned char letter : text.substr(0, text.find('#'))) {
    target += letter > ' ' && letter < 0x7f ? std::string(1, static_cast<char>(letter))
                                            : fmt::format("%{:02X}", letter);
  }
  return target;
}

}  // namespace

bool is_url(std::string_view text) {
  return has_scheme(text, "http://") || has_scheme(text, "https://");
}

Url Url::parse(std::string_view text) {
  if (!is_url(text)) throw ReadError("not an HTTP or HTTPS address");
  Url url;
  url.secure = has_scheme(text, "https://");
  text.remove_prefix(text.find("//") + 2);
  std::string_view server = text.substr(0, text.find_first_of("/?#"));
  url.target = encode_target(text.substr(server.size()));
  if (const std::size_t at = server.rfind('@'); at != std::string_view::npos) {
    url.credentials = percent_decode(server.substr(0, at));
    if (url.credentials.find(':') == std::string::npos) url.credentials += ':';
    server.remove_prefix(at + 1);
  }
  url.port = url.secure ? "443" : "80";
  if (const std::size_t colon = server.rfind(':');
      colon != std::string_view::npos && !server.ends_with(']')) {
    url.port = server.substr(colon + 1);
    server = server.substr(0, colon);
  }
  if (server.starts_with('[') && server.ends_with(']'))
    server = server.substr(1, server.size() - 2);
  url.host = server;

  std::uint16_t port = 0;
  const char* port_end = url.port.data() + url.port.size();
  const bool has_port =
      std::from_chars(url.port.data(), port_end, port).ptr == port_end && port > 0;
  if (!has_port || url.host.empty() || encode_target(url.host).size() != url.host.size() + 1) {
    throw ReadError("not a valid address");
  }
  return url;
}

Url Url::follow(std::string_view location) const {
  Url next = *this;
  if (location.starts_with("//")) {
    next = parse((secure ? "https:" : "http:") + std::string(location));
  } else if (location.find(':') < location.find_first_of("/?#")) {
    next = parse(location);
  } else {
    const std::size_t query = std::min(location.find_first_of("?#"), location.size());
    const std::string here = target.substr(0, target.find('?'));
    const std::string path =
        query == 0 ? here : join_path(parent_path(here), location.substr(0, query));
    const bool has_dots = path.find("./") != std::string::npos;
    next.target =
        encode_target((has_dots ? tidy_path(path) : path) + std::string(location.substr(query)));
  }
  if (next.credentials.empty() && next.origin() == origin()) next.credentials = credentials;
  return next;
}

std::string Url::host_and_port() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

std::string Url::authority() const {
  const std::string whole = host_and_port();
  return port == (secure ? "443" : "80") ? whole.substr(0, whole.rfind(':')) : whole;
}

std::string shown_url(std::string_view text) {
  const std::size_t start = text.find("//") + 2;
  try {
    Url::parse(text);
  } catch (const ReadError&) {
    // A password with a "/" or a "#" in it is the likeliest cause.
    const std::size_t last = text.rfind('@');
    if (last != std::string_view::npos)
      return shown_url(std::string(text.substr(0, start)).append(text.substr(last + 1)));
  }
  std::string shown(text.substr(0, text.find_first_of("?#")));
  const std::size_t at = shown.rfind('@', shown.find('/', start));
  if (at != std::string::npos && at >= start) shown.erase(start, at + 1 - start);
  return shown;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char value = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, value, 16).ptr == digits + 2) {
      decoded += static_cast<char>(value);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace kernfit::io
