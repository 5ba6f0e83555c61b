// One request and its response, through libcurl.
#pragma once

#include <memory>

#include "base/sizes.h"
#include "io/net/http.h"

namespace kernfit::io {

// A body up to this size is received at once, which frees its connection for the next request.
inline constexpr std::size_t kSmallBody = 256 * kKiB;

// Returns when the headers have arrived. It follows no redirect, and sends no login of its own.
std::unique_ptr<HttpResponse> start_exchange(const HttpRequest& request,
                                             const HttpSettings& settings);

}  // namespace kernfit::io
