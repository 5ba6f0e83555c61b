// An installed environment as the resolver sees it, so that a fix can be tried on it. Nothing in it
// is changed or run.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "subjects/binaries/volume.h"
#include "subjects/python/python_layout.h"

namespace kernfit::subjects {

struct BaseEnvironment {
  struct Member {
    Package package;
    std::string metadata;    // its folder
    Texts needs;             // without those that are unmet and do not concern the GPU
    std::string extra;       // with which it has brought its CUDA libraries
    bool is_fixed = false;   // pip cannot replace it, as if conda installed it
    bool is_needed = false;  // by another member
  };

  // Throws ReadError.
  static BaseEnvironment read(const PythonLayout& layout, const Platform& platform,
                              const Knowledge& knowledge);

  // A list that keeps all of it, apart from the CUDA libraries that are only there for others.
  std::string requirements() const;
  // The files and folders that uninstalling a member removes.
  Texts paths_of(const Member& member) const;

  PythonLayout layout;
  std::string site;  // into which an installer puts packages
  Installer installer = Installer::kPip;
  std::map<std::string, Member> members;  // by normalised name
  std::shared_ptr<DiskVolume> disk;       // so that all trials share what was read of it
};

// uv if it made that environment, and otherwise pip.
Installer installer_of(const PythonLayout& layout);

}  // namespace kernfit::subjects
