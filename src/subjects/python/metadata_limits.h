// Limits that several kinds of metadata share. Both throw ReadError.
#pragma once

#include <string_view>

#include "io/bytes.h"
#include "model/package.h"

namespace kernfit::subjects {

inline void require_short_path(std::string_view path) {
  if (path.size() > 4 * kKiB) throw TooLarge("it has a path of over 4,096 bytes");
}

// A package's name and version are copied into every fact about its files, so they must be short.
inline void require_modest_package(const Package& package) {
  constexpr std::size_t kLongestText = 1024;
  constexpr std::size_t kMostRequirements = 2'000;
  if (package.requirements.size() > kMostRequirements)
    throw TooLarge("it has over 2,000 requirements");
  bool is_short = package.name.size() <= kLongestText && package.version.size() <= kLongestText;
  for (const Requirement& each : package.requirements)
    is_short = is_short && each.name.size() + each.specifier.size() <= kLongestText;
  if (!is_short) throw TooLarge("a name, version or requirement is over 1,024 bytes");
}

}  // namespace kernfit::subjects
