#include "io/digest.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <algorithm>
#include <array>

namespace kernfit::io {
namespace {

std::string digest_of(std::string_view bytes, HashKind kind) {
  Hash hash(kind);
  hash.add(bytes);
  return hash.finish();
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text(4 * (bytes.size() / 3 + 1) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string sha256(std::string_view bytes) {
  return digest_of(bytes, HashKind::kSha256);
}

std::string sha512(std::string_view bytes) {
  return digest_of(bytes, HashKind::kSha512);
}

std::string sha1(std::string_view bytes) {
  return digest_of(bytes, HashKind::kSha1);
}

std::string from_base64(std::string_view text) {
  std::string padded(text);
  padded.append((4 - text.size() % 4) % 4, '=');
  std::string bytes(padded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(padded.data()),
                                   static_cast<int>(padded.size()));
  const auto padding = static_cast<int>(padded.size() - std::min(padded.find('='), padded.size()));
  bytes.resize(std::max(size - padding, 0));
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

Hash::Hash(HashKind kind) : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // A static program must not load what the system's openssl.cnf names.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  const std::array algorithms = {EVP_sha1(), EVP_sha256(), EVP_sha512()};
  if (!state_ || EVP_DigestInit_ex(static_cast<EVP_MD_CTX*>(state_.get()),
                                   algorithms.at(static_cast<std::size_t>(kind)), nullptr) != 1)
    throw std::bad_alloc();
}

void Hash::add(std::string_view bytes) {
  EVP_DigestUpdate(static_cast<EVP_MD_CTX*>(state_.get()), bytes.data(), bytes.size());
}

std::string Hash::finish() {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  EVP_DigestFinal_ex(static_cast<EVP_MD_CTX*>(state_.get()),
                     reinterpret_cast<unsigned char*>(digest.data()), &size);
  digest.resize(size);
  return digest;
}

}  // namespace kernfit::io
