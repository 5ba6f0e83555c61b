// One Requires-Dist of a package.
#pragma once

#include <string>

#include "model/platform.h"
#include "model/version.h"

namespace kernfit::subjects {

struct Need {
  explicit Need(const std::string& text);

  // `extra` is normalised, and empty for the package by itself.
  bool applies(const std::string& extra, const Platform& platform,
               const LibraryVersion& python) const;
  // The extra that its marker names, normalised, or empty.
  std::string of_extra() const;
  bool is_met_by(const std::string& version) const;

  std::string name;  // normalised
  std::string extras;
  std::string specifier;
  std::string marker;
};

}  // namespace kernfit::subjects
