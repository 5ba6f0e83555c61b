// The files in which Python's installers describe a package.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/tree.h"
#include "model/package.h"
#include "model/stack.h"

namespace kernfit::subjects {

// What RECORD says of a file. Either part may be absent.
struct Fingerprint {
  std::optional<std::uint64_t> size;
  std::string hash;  // "sha256=..."

  bool differs_from(const Fingerprint& other) const {
    return (size && other.size && size != other.size) ||
           (!hash.empty() && !other.hash.empty() && hash != other.hash);
  }
};

// With the hash only if that is asked for and the file is small.
Fingerprint fingerprint_of(const io::Tree& tree, const std::string& path, bool with_hash);

struct Distribution {
  Package package;
  // The binaries and tools that RECORD lists.
  std::map<std::string, Fingerprint> binaries;
  // The names that it has directly in its site.
  std::set<std::string> top_level;
  std::vector<Unreadable> broken;
};

bool is_metadata_folder(std::string_view name);

// `path` is a .dist-info, .egg-info or EGG-INFO. What cannot be read is taken from its name.
Distribution read_distribution(const io::Tree& tree, const std::string& path);

// An interrupted upgrade leaves the metadata of two versions. Returns the indices of the
// distributions to keep: for each name, those that describe the files best.
std::vector<std::size_t> without_stale(const io::Tree& tree,
                                       const std::vector<Distribution>& distributions);

// The folders and files that a .pth file, an .egg-link or an editable install's finder adds.
std::vector<std::string> paths_added_by(const io::Tree& tree, const std::string& path);

}  // namespace kernfit::subjects
