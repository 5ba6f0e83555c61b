// Answers a registry's requests for a login.
//
// A registry refuses the first request with a challenge, such as
//   WWW-Authenticate: Bearer realm="https://HOST/token",service="x",scope="repository:app:pull"
// The client shows its login, if it has one, to the server at `realm`, and gets a token that it
// sends with each later request. A registry without such a server asks for the login itself.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "subjects/container/credentials.h"

namespace kernfit::subjects {

// Several threads may use one session at once.
class RegistrySession {
 public:
  RegistrySession(std::string registry, std::string repository, io::HttpSettings settings);

  // For the registry and its token server. They must not outlive the session.
  const io::HttpSettings& settings() const { return settings_; }
  // The Authorization header: the present one, or a new one if there are challenges.
  std::string authorisation(const std::string& challenges);
  std::string why_refused();

 private:
  using Parameters = std::map<std::string, std::string>;

  io::HttpRequest token_request(Parameters challenge, const RegistryLogin& login) const;
  std::string fetch_token(const io::HttpRequest& request);
  std::string error_detail(const std::string& body);

  std::string registry_;
  std::string repository_;
  io::HttpSettings settings_;
  std::recursive_mutex mutex_;  // a token's request may call error_detail()
  std::optional<RegistryLogin> login_;
  std::string header_;
};

}  // namespace kernfit::subjects
