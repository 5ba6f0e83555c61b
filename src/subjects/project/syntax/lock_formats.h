// What a lock file installs: uv.lock, poetry.lock, pdm.lock, pylock.toml or Pipfile.lock.
#pragma once

#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

struct LockedPackage {
  std::string name;  // normalised
  Traced written_name = {};
  Traced version = {};
  Traced index = {};
  Traced url = {};             // of a wheel
  bool is_own = false;         // a folder of the project
  bool is_built = false;       // from a repository or an archive
  bool has_own_index = false;  // the manifest chose its index when it was locked
  Pythons pythons = 0;         // those on which it is installed
};

// Every package in the file. Some formats do not say what the project asks for, so they start from
// the requirements of the open run. Throws SyntaxError.
std::vector<LockedPackage> read_locked_packages(const Reading& reading, const SourceFile& lock,
                                                const Selection& selection);

}  // namespace kernfit::subjects
