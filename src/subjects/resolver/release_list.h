// The releases of one package, from its page on an index. uv has no command that lists them.
#pragma once

#include <map>
#include <string>

#include "io/net/http.h"
#include "model/platform.h"
#include "model/version.h"

namespace kernfit::subjects {

struct ListedRelease {
  std::string version;
  std::string date;        // "2026-03-01", if the index states it
  bool has_wheel = false;  // for the Python and the platform that were asked about
};

// By their numbers, with a post-release's last. It has only final releases that are not yanked.
using ReleaseList = std::map<std::vector<int>, ListedRelease>;

std::vector<int> key_of_release(const std::string& version);

// Adds those of one index, which need not have the package. Throws ReadError.
void add_listed_releases(const std::string& index, const std::string& name,
                         const LibraryVersion& python, const Platform& platform,
                         const io::HttpSettings& http, ReleaseList& releases);

}  // namespace kernfit::subjects
