#include "subjects/container/registry.h"

#include <mutex>

#include "base/text.h"
#include "io/bounded_json.h"
#include "io/digest.h"
#include "io/net/connection.h"
#include "io/net/remote_file.h"
#include "model/version.h"
#include "subjects/container/credentials.h"

namespace kernfit::subjects {
namespace {

struct Reference {
  std::string registry;
  std::string repository;
  std::string version;  // a tag or a digest
};

Reference parse_reference(std::string text) {
  Reference reference{std::string(kDefaultRegistry), "", "latest"};
  std::string digest;
  if (const std::size_t sign = text.rfind("@sha256:"); sign != std::string::npos) {
    digest = text.substr(sign + 1);
    require_digest_form(digest);
    text.resize(sign);
  }
  if (contains(text, "@")) throw ReadError("a reference takes no login; use docker login");
  const std::string first = text.substr(0, text.find('/'));
  if (first != text && (first.find_first_of(".:") != std::string::npos || first == "localhost")) {
    reference.registry = first;
    text.erase(0, first.size() + 1);
  }
  reference.repository = text.substr(0, text.find(':'));
  if (contains(text, ":")) reference.version = text.substr(text.find(':') + 1);
  const bool is_valid =
      !reference.repository.empty() && !reference.version.empty() && !contains(text, "..") &&
      to_lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/:") ==
          std::string::npos;
  if (!is_valid) throw ReadError("not a reference such as HOST/NAME:TAG");
  if (!digest.empty()) reference.version = digest;
  if (reference.registry == kDefaultRegistry && !contains(reference.repository, "/"))
    reference.repository.insert(0, "library/");
  return reference;
}

bool is_loopback(const io::Url& url) {
  return url.host == "localhost" || url.host == "::1" ||
         (url.host.starts_with("127.") && parse_dotted(url.host));
}

// Of `Bearer realm="...",service="..."`.
std::string parameter_of(const std::string& challenge, const std::string& name) {
  const std::size_t at = to_lower(challenge).find(name + "=");
  if (at == std::string::npos) return "";
  const std::size_t start = at + name.size() + 1;
  const bool is_quoted = challenge[start] == '"';
  const std::size_t begin = start + (is_quoted ? 1 : 0);
  return challenge.substr(begin, challenge.find(is_quoted ? '"' : ',', begin) - begin);
}

// Answers the registry's challenges, for all threads.
class Session {
 public:
  Session(Reference reference, io::HttpSettings settings)
      : reference_(std::move(reference)), settings_(std::move(settings)) {}

  std::string authorisation(const std::string& challenge) {
    const std::lock_guard lock(mutex_);
    if (challenge.empty()) return header_;
    if (!login_) login_ = find_login(reference_.registry, reference_.repository, settings_);
    if (to_lower(challenge).starts_with("bearer"))
      return header_ = "Bearer " + fetch_token(challenge);
    return header_ = login_->empty() ? "" : "Basic " + io::to_base64(*login_);
  }

  std::string why_refused() {
    const std::lock_guard lock(mutex_);
    return refusal();
  }

 private:
  std::string refusal() const {
    return (login_.value_or("").empty()
                ? "access is refused without a login, or there is no such image; try docker login "
                : "the login was refused, or there is no such image; try docker login ") +
           reference_.registry;
  }

  std::string fetch_token(const std::string& challenge) const {
    io::Url url = io::Url::parse(parameter_of(challenge, "realm"));
    if (!url.secure && !is_loopback(url))
      throw ReadError("the registry's token server does not use HTTPS");
    url.credentials = login_.value_or("");
    url.target += (contains(url.target, "?") ? "&" : "?") +
                  ("scope=repository:" + reference_.repository + ":pull");
    if (const std::string service = parameter_of(challenge, "service"); !service.empty())
      url.target += "&service=" + replace_all(service, " ", "%20");
    const io::Document answer = io::fetch_document(url, {}, settings_);
    if (answer.status != 200) throw ReadError(refusal());
    if (answer.body.size() > kMiB)
      throw ReadError("too large: the token server's answer is over 1 MiB");
    const io::Json fields = io::Json::parse(answer.body, nullptr, false);
    for (const char* key : {"token", "access_token"}) {
      if (!fields.is_object() || !fields.contains(key) || !fields.at(key).is_string()) continue;
      std::string token = fields.at(key);
      if (token.find_first_of("\r\n") == std::string::npos) return token;
    }
    throw ReadError("the registry's token server gave no token");
  }

  Reference reference_;
  io::HttpSettings settings_;
  std::mutex mutex_;
  std::optional<std::string> login_;
  std::string header_;
};

class RegistryStore final : public Store {
 public:
  RegistryStore(const Reference& reference, const io::HttpSettings& settings)
      : session_(std::make_shared<Session>(reference, settings)), settings_(settings) {
    settings_.authorisation = [session = session_](const std::string& challenge) {
      return session->authorisation(challenge);
    };
    const std::string host =
        (reference.registry == kDefaultRegistry ? "registry-1." : "") + reference.registry;
    base_ = "https://" + host + "/v2/";
    // As Docker does, on this machine alone.
    if (is_loopback(io::Url::parse(base_)) &&
        speaks_plain_http("http://" + host + "/v2/", settings))
      base_.erase(4, 1);
    base_ += reference.repository;
  }

  std::shared_ptr<const io::ByteSource> open(const std::string& digest) const override {
    try {
      return io::open_remote_file(base_ + "/blobs/" + digest, settings_);
    } catch (const ReadError& error) {
      throw ReadError("the blob " + digest + " cannot be had: " + error.what());
    }
  }

  std::string manifest(const std::string& version) const override {
    const std::string accepted =
        "Accept: application/vnd.oci.image.index.v1+json, "
        "application/vnd.oci.image.manifest.v1+json, "
        "application/vnd.docker.distribution.manifest.list.v2+json, "
        "application/vnd.docker.distribution.manifest.v2+json";
    io::Document answer =
        io::fetch_document(io::Url::parse(base_ + "/manifests/" + version), {accepted}, settings_);
    if (answer.status == 401 || answer.status == 403) throw ReadError(session_->why_refused());
    if (answer.status == 404) throw ReadError("the registry has no such image or tag");
    if (answer.status != 200)
      throw ReadError("the registry answered HTTP " + std::to_string(answer.status));
    return std::move(answer.body);
  }

 private:
  static bool speaks_plain_http(const std::string& address, const io::HttpSettings& settings) {
    try {
      return io::http_get(io::Url::parse(address), {}, settings)->status() !=
             400;  // what a TLS port answers
    } catch (const ReadError&) {
      return false;
    }
  }

  std::shared_ptr<Session> session_;
  io::HttpSettings settings_;
  std::string base_;
};

}  // namespace

ContainerImage open_registry_image(const std::string& reference, const ImageChoice& choice,
                                   const io::HttpSettings& settings) {
  const Reference parsed = parse_reference(reference);
  const auto store = std::make_shared<RegistryStore>(parsed, settings);
  const std::string top = store->manifest(parsed.version);
  if (parsed.version.starts_with("sha256:")) require_digest(top, parsed.version);
  return read_oci_image(store, top, choice);
}

}  // namespace kernfit::subjects
