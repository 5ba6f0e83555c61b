#include "subjects/container/registry.h"

#include "base/text.h"
#include "io/net/proxy.h"
#include "io/net/remote_file.h"
#include "subjects/container/image_name.h"
#include "subjects/container/registry_session.h"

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
  if (const std::size_t sign = find_digest_sign(text); sign != std::string::npos) {
    digest = text.substr(sign + 1);
    require_digest_form(digest);
    text.resize(sign);
  }
  if (contains(text, "@")) throw ReadError("a reference takes no login; use docker login");
  const std::string first = text.substr(0, text.find('/'));
  if (first != text && (first.find_first_of(".:") != std::string::npos || first == "localhost")) {
    reference.registry = canonical_registry(first);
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

class RegistryStore final : public Store {
 public:
  RegistryStore(const Reference& reference, const io::HttpSettings& settings)
      : session_(
            std::make_shared<RegistrySession>(reference.registry, reference.repository, settings)),
        settings_(session_->settings()) {
    settings_.authorisation = [session = session_](const std::string& challenge) {
      return session->authorisation(challenge);
    };
    const std::string host =
        (reference.registry == kDefaultRegistry ? "registry-1." : "") + reference.registry;
    base_ = "https://" + host + "/v2/";
    // Like Docker, it accepts plain HTTP only from a registry on this machine.
    if (io::is_loopback(io::Url::parse(base_)) &&
        speaks_plain_http("http://" + host + "/v2/", session_->settings()))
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
    io::Document answer = io::fetch_document(
        {io::Url::parse(base_ + "/manifests/" + version), {accepted}}, settings_);
    if (answer.status == 401 || answer.status == 403)
      throw ReadError(session_->why_refused() + answer.error_detail);
    if (answer.status == 404)
      throw ReadError("the registry has no such image or tag" + answer.error_detail);
    if (answer.status != 200)
      throw ReadError("the registry answered HTTP " + std::to_string(answer.status) +
                      answer.error_detail);
    return std::move(answer.body);
  }

 private:
  static bool speaks_plain_http(const std::string& address, const io::HttpSettings& settings) {
    try {
      // A port that expects TLS answers 400, or hangs up.
      return io::http_request({io::Url::parse(address)}, settings)->status() != 400;
    } catch (const ReadError&) {
      return false;
    }
  }

  std::shared_ptr<RegistrySession> session_;
  io::HttpSettings settings_;
  std::string base_;
};

}  // namespace

ContainerImage open_registry_image(const std::string& reference, const ImageChoice& choice,
                                   const io::HttpSettings& settings) {
  const Reference parsed = parse_reference(reference);
  const auto store = std::make_shared<RegistryStore>(parsed, settings);
  const std::string top = store->manifest(parsed.version);
  if (contains(parsed.version, ":")) require_digest(top, parsed.version);
  return read_oci_image(store, top, choice);
}

}  // namespace kernfit::subjects
