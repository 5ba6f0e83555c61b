// The certificate authorities to trust. libcurl would take only one file, and parse it again for
// each connection.
#pragma once

#include <openssl/x509_vfy.h>

#include "io/net/http.h"

namespace kernfit::io {

// Those that the variables name, or else the system's, and those of `settings.tls`. The same files
// give the same store, which lasts as long as the program.
X509_STORE* trusted_authorities(const HttpSettings& settings);

}  // namespace kernfit::io
