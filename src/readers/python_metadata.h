// The files in which Python's installers describe a package.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files/tree.h"
#include "model/package.h"
#include "model/stack.h"

namespace kernfit {

struct Distribution {
  Package package;
  // The binaries that RECORD lists, with their sizes.
  std::map<std::string, std::optional<std::uint64_t>> binaries;
  // The names that it has directly in its site.
  std::set<std::string> top_level;
  std::vector<Unreadable> broken;
};

bool is_metadata_folder(std::string_view name);

// `path` is a .dist-info, .egg-info or EGG-INFO. What cannot be read is taken from its name.
Distribution read_distribution(const Tree& tree, const std::string& path);

// The folders and files that a .pth file, an .egg-link or an editable install's finder adds.
std::vector<std::string> paths_added_by(const Tree& tree, const std::string& path);

}  // namespace kernfit
