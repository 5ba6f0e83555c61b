// Logins in .netrc. libcurl's reader does not tell a host's own entry from the default one, which
// must not follow a redirect.
#pragma once

#include <string>

#include "io/net/http.h"

namespace kernfit::io {

// Each is "user:password", or empty.
struct NetrcLogins {
  std::string of_host;
  std::string by_default;
};

// Reads $NETRC, ~/.netrc or ~/_netrc. Like pip, it passes over a file that cannot be read.
NetrcLogins find_netrc_logins(const std::string& host, const HttpSettings& settings);

}  // namespace kernfit::io
