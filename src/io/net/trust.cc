#include "io/net/trust.h"

#include <openssl/err.h>

#include <mutex>
#include <set>

#include "base/text.h"
#include "io/tree.h"

namespace kernfit::io {
namespace {

std::set<std::string> authority_paths(const HttpSettings& settings) {
  std::set<std::string> paths;
  for (const char* name : {"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"})
    paths.insert(settings.first_of({name}));
  const std::string folders = settings.first_of({"SSL_CERT_DIR"});
  for (const std::string_view folder : split(folders, ':')) paths.emplace(folder);
  paths.erase("");
  if (paths.empty()) {
    // Where Debian, Fedora, SUSE and Alpine keep theirs.
    paths = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  }
  paths.insert(settings.tls.authorities.begin(), settings.tls.authorities.end());
  return paths;
}

}  // namespace

X509_STORE* trusted_authorities(const HttpSettings& settings) {
  static std::mutex mutex;
  static auto& stores = *new std::map<std::set<std::string>, X509_STORE*>;
  const std::set<std::string> paths = authority_paths(settings);
  const std::lock_guard lock(mutex);
  X509_STORE*& store = stores[paths];
  if (store != nullptr) return store;

  store = X509_STORE_new();
  if (store == nullptr) throw std::bad_alloc();
  // As for curl and Docker, a trusted certificate need not be a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  const DiskTree disk;
  for (const std::string& path : paths) {
    const auto load =
        disk.is_folder(disk.absolute(path)) ? X509_STORE_load_path : X509_STORE_load_file;
    load(store, path.c_str());
  }
  ERR_clear_error();  // of the files that this system lacks
  return store;
}

}  // namespace kernfit::io
