// Chooses one way to install among the commands that a README offers.
//
//   conda create -n demo python=3.10        taken
//   pip install torch --index-url .../cu118 taken, as one of several builds
//   pip install torch --index-url .../cu121 left out: torch is installed already
//   pip install demo                        taken, as `pip install .`
//   # or, from source
//   pip install -e .                        left out: the project is installed already
#pragma once

#include "subjects/project/syntax/readme_steps.h"

namespace kernfit::subjects {

// Tells the project's own package and repository from others.
class OwnNames {
 public:
  OwnNames(const Reading& reading, std::string title);

  // A word of an install command, as in "demo[gpu]" or "git+https://host/me/demo.git".
  bool is_package(const Traced& word) const;
  // The same for a project that is itself a GPU package, whose wheel says more than its sources.
  bool is_own_wheel(const Traced& word) const;
  bool is_repository(std::string_view name) const;

 private:
  const Reading& reading_;
  std::string title_;
  std::set<std::string> declared_;  // in its manifests
  std::set<std::string> folders_;   // its own, and the one that it was cloned from
  bool has_manifest_ = false;
};

// "demo" for "https://host/me/demo.git@v1".
std::string repository_at(std::string_view address);

struct Route {
  std::vector<const ReadmeStep*> steps;
  // A command that was left out installs another build of a framework, which may suit a GPU better.
  bool has_other_builds = false;
};

Route choose_route(const InstallSection& section, const OwnNames& own, const Platform& platform);

}  // namespace kernfit::subjects
