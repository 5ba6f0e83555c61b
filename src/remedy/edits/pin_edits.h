// Rewrites a declaration's pins for another build.
#pragma once

#include "remedy/edits/edits.h"
#include "subjects/project/resolve.h"

namespace kernfit::remedy {

// Where a version is changed that comes from a variable.
enum class VersionSite : std::uint8_t { kDefinition, kUse };

struct PinChange {
  const subjects::Resolved& present;
  const Build& build;
  const subjects::Declaration& declaration;
  const subjects::Project& project;
  VersionSite site = VersionSite::kDefinition;
};

// The pin, its companions, its index, and conda's toolkit. False if it cannot be said in this file.
bool edit_pins(const PinChange& change, const Knowledge& knowledge, Edits& edits);

}  // namespace kernfit::remedy
