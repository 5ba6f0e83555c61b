// A folder of kernfit's cache. Files appear in it whole or not at all, so several processes may
// share it. A file's time is that of its last use.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/environment.h"

namespace kernfit::io {

class Cache {
 public:
  // What is stored depends on kernfit's code, so no other build of it finds these files. `variant`
  // sets them apart further.
  Cache(const std::string& name, const os::Environment& variables, std::string_view variant = "");

  // False where the folder cannot be written, or the user wants no cache.
  bool is_usable() const { return !folder_.empty(); }
  const std::string& folder() const { return folder_; }
  std::string path_for(const std::string& key) const;
  // Marks a file as used. Returns false if there is no such file.
  static bool touch(const std::string& path);

  // Nothing if it is absent or damaged, or was stored longer ago than `lifetime`.
  std::optional<std::string> load(const std::string& key,
                                  std::optional<std::chrono::seconds> lifetime = {}) const;
  // A failure only costs time, and so is ignored.
  void store(const std::string& key, std::string_view bytes) const;

  // Removes what has not been used for 30 days, and then the least recently used beyond this size.
  void trim(std::uint64_t most_bytes) const;

 private:
  std::string folder_;
  std::string salt_;
};

}  // namespace kernfit::io
