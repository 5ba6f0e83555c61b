#pragma once

#include <memory>
#include <string>

#include "io/bytes.h"
#include "io/net/http.h"

namespace kernfit::io {

// A file at an HTTP(S) address. Only the ranges that are read are fetched. If the server offers no
// ranges, the file is downloaded to a temporary file that has no name. Each request gets three
// attempts, and then throws ReadError.
std::unique_ptr<ByteSource> open_remote_file(const std::string& address,
                                             const HttpSettings& settings);

struct Document {
  int status = 0;
  std::string body;  // only with status 200
};

// A small one, whole, with as many attempts.
Document fetch_document(const Url& url, const std::vector<std::string>& headers,
                        const HttpSettings& settings);

}  // namespace kernfit::io
