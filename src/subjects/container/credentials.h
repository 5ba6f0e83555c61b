// Logins and certificates for registries, as Docker and Podman store them.
#pragma once

#include <string>

#include "io/net/http.h"

namespace kernfit::subjects {

// Docker's own registry answers to several names.
inline constexpr std::string_view kDefaultRegistry = "docker.io";

// Gives kDefaultRegistry for each of those names, and any other name as it is.
std::string canonical_registry(const std::string& host);

struct RegistryLogin {
  std::string user_and_password;  // joined by a colon
  // An OAuth refresh token, such as `az acr login` stores in place of a password.
  std::string identity_token;

  bool empty() const { return user_and_password.empty() && identity_token.empty(); }
};

// Throws ReadError, whose message never quotes a file or a helper.
RegistryLogin find_login(const std::string& registry, const std::string& repository,
                         const io::HttpSettings& settings);

// The files in the registry's folders below certs.d.
io::TlsFiles find_tls_files(const std::string& registry, const io::HttpSettings& settings);

}  // namespace kernfit::subjects
