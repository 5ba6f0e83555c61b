// One run of a Python installer, with all that bears on what it chooses. The resolver is told just
// this, so it never sees a file of the project.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/package.h"
#include "subjects/project/traced.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {

// A package from an index, as in "torch[opt]>=2.1".
struct Wanted {
  std::string name;  // normalised
  std::string extras = {};
  std::string specifier = {};    // in the terms of PEP 440
  Pythons pythons = kAnyPython;  // for which its marker holds
  Location place = {};
  Traced index = {};  // the only one that may serve it, where the project says so
  Traced url = {};    // of a wheel, which then needs no index
};

enum class RequirementRole : std::uint8_t { kInstalled, kConstraint, kOverride, kNotInstalled };

struct InstallerRun {
  int step = 0;  // as in Pin
  Installer installer = Installer::kPip;
  std::vector<Wanted> requirements;
  std::vector<Wanted> constraints;
  std::vector<Wanted> overrides;

  Traced index;                       // in place of the user's own
  std::vector<Traced> extra_indexes;  // in the order in which they are asked
  std::vector<Traced> find_links;
  // Whether it takes the best release on any index, as pip does, or the first index that has one.
  bool merges_indexes = true;
  std::string resolution;     // as uv's option of that name
  std::string exclude_newer;  // likewise
  bool allows_prereleases = false;
  bool skips_needs = false;  // with --no-deps, or from a lock file
  bool is_locked = false;    // so its packages are not all asked for by the project
  bool upgrades = false;
  bool upgrades_needs = false;  // too, as uv does
  bool is_conditional = false;
  std::string environment;           // as in Pin
  std::vector<std::string> removed;  // the packages that were uninstalled before it

  // Why the resolver cannot be told what the installer would be told, if that is so.
  std::string obstacle;
};

}  // namespace kernfit::subjects
