// Logins, as `docker login` and `podman login` store them.
#pragma once

#include <string>

#include "io/net/http.h"

namespace kernfit::subjects {

// Docker's own registry answers to several names.
inline constexpr std::string_view kDefaultRegistry = "docker.io";

// "user:password", or empty. Throws ReadError, whose message never quotes a file or a helper.
std::string find_login(const std::string& registry, const std::string& repository,
                       const io::HttpSettings& settings);

}  // namespace kernfit::subjects
