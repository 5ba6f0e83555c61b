#include "subjects/container/registry_session.h"

#include "base/re2_text.h"
#include "base/secrets/secrets.h"
#include "base/text.h"
#include "io/bounded_json.h"
#include "io/digest.h"
#include "io/net/proxy.h"
#include "io/net/remote_file.h"

namespace kernfit::subjects {
namespace {

// Gives the parameters of each scheme, with all names in lower case. RFC 9110, section 11.6.1,
// separates both by commas: `Negotiate abc=, Bearer realm = "x", service=y` has two schemes.
std::map<std::string, std::map<std::string, std::string>> parse_challenges(std::string_view text) {
  static const RE2 kParameter(R"re([\s,]*([^\s,="]+)\s*=\s*(?:"((?:\\.|[^\\"])*)"|([^\s,]*)))re",
                              RE2::Latin1);
  static const RE2 kScheme(R"([\s,]*([^\s,]+))", RE2::Latin1);
  static const RE2 kEscape(R"(\\(.))", RE2::Latin1);
  std::map<std::string, std::map<std::string, std::string>> challenges;
  re2::StringPiece rest = piece_of(text);
  for (std::string scheme; RE2::Consume(&rest, kScheme, &scheme);) {
    std::map<std::string, std::string> parameters;
    std::string name;
    std::string quoted;
    for (std::string plain; RE2::Consume(&rest, kParameter, &name, &quoted, &plain);) {
      RE2::GlobalReplace(&quoted, kEscape, R"(\1)");
      parameters.emplace(to_lower(name), quoted + plain);
    }
    challenges.emplace(to_lower(scheme), std::move(parameters));
  }
  return challenges;
}

// The first of these JSON pointers that leads to a text that is not empty.
std::string first_text_in(const std::string& body, const std::vector<std::string>& pointers) {
  try {
    const io::Json document = io::parse_json(body);
    for (const std::string& each : pointers) {
      const io::Json::json_pointer pointer(each);
      if (!document.contains(pointer) || !document.at(pointer).is_string()) continue;
      if (std::string text = document.at(pointer); !text.empty()) return text;
    }
  } catch (const io::Json::exception&) {
    return "";
  } catch (const ReadError&) {
    return "";
  }
  return "";
}

}  // namespace

RegistrySession::RegistrySession(std::string registry, std::string repository,
                                 io::HttpSettings settings)
    : registry_(std::move(registry)),
      repository_(std::move(repository)),
      settings_(std::move(settings)) {
  settings_.reads_netrc = false;
  settings_.tls = find_tls_files(registry_, settings_);
  settings_.error_detail = [this](const std::string& body) { return error_detail(body); };
}

std::string RegistrySession::authorisation(const std::string& challenges) {
  const std::lock_guard lock(mutex_);
  if (challenges.empty()) return header_;
  if (!login_) login_ = find_login(registry_, repository_, settings_);
  if (const auto offered = parse_challenges(challenges); offered.contains("bearer"))
    return header_ = "Bearer " + fetch_token(token_request(offered.at("bearer"), *login_));
  const std::string& login = login_->user_and_password;
  return header_ = login.empty() ? "" : "Basic " + io::to_base64(login);
}

std::string RegistrySession::why_refused() {
  const std::lock_guard lock(mutex_);
  return (login_ && !login_->empty() ? "the login was refused"
                                     : "access is refused without a login") +
         (", or there is no such image; try docker login " + registry_);
}

io::HttpRequest RegistrySession::token_request(Parameters challenge,
                                               const RegistryLogin& login) const {
  io::HttpRequest request{io::Url::parse(challenge["realm"])};
  if (!request.url.secure && !io::is_loopback(request.url))
    throw ReadError("the registry's token server does not use HTTPS");

  std::vector<std::string> scopes;
  for (const std::string_view scope : split(challenge["scope"], ' ')) {
    if (!scope.empty()) scopes.push_back(io::percent_encode(scope));
  }
  const std::string to_pull = io::percent_encode("repository:" + repository_ + ":pull");
  if (std::ranges::count(scopes, to_pull) == 0) scopes.push_back(to_pull);
  const std::string service =
      challenge["service"].empty() ? "" : "&service=" + io::percent_encode(challenge["service"]);

  if (login.identity_token.empty()) {
    request.url.credentials = login.user_and_password;
    request.url.target += contains(request.url.target, "?") ? "&" : "?";
    request.url.target += "scope=" + join(scopes, "&scope=") + service;
  } else {
    request.form = "grant_type=refresh_token&client_id=kernfit&refresh_token=" +
                   io::percent_encode(login.identity_token) + "&scope=" + join(scopes, "%20") +
                   service;
  }
  return request;
}

std::string RegistrySession::fetch_token(const io::HttpRequest& request) {
  const io::Document answer = io::fetch_document(request, settings_);
  if (answer.status != 200) throw ReadError(why_refused() + answer.error_detail);
  if (answer.body.size() > kMiB) throw TooLarge("the token server's answer is over 1 MiB");
  std::string token = first_text_in(answer.body, {"/token", "/access_token"});
  if (token.empty() || token.find_first_of("\r\n") != std::string::npos)
    throw ReadError("the registry's token server gave no token");
  return token;
}

std::string RegistrySession::error_detail(const std::string& body) {
  constexpr std::size_t kLongestShown = 300;
  // The forms of the OCI distribution spec, of Docker Hub's token server, and of OAuth.
  std::string text = first_text_in(
      body, {"/errors/0/message", "/errors/0/code", "/details", "/error_description"});
  if (text.empty()) return "";

  // A server may quote what it was sent.
  const std::lock_guard lock(mutex_);
  const RegistryLogin login = login_.value_or(RegistryLogin());
  const std::string& pair = login.user_and_password;
  for (const std::string& secret : {header_.substr(header_.find(' ') + 1), io::to_base64(pair),
                                    login.identity_token, pair.substr(pair.find(':') + 1)}) {
    if (!secret.empty()) text = replace_all(text, secret, kRemoved);
  }
  text = without_spans(text, find_secrets(text), 0, std::min(text.size(), kLongestShown));
  return " (the registry says: " + std::string(trim(replace_all(text, "\n", " "))) + ")";
}

}  // namespace kernfit::subjects
