// Install commands in files that are no declarations: a README, a Makefile, a notebook. They are
// not followed, since such a file mostly offers several, but they show what users are told to
// install.
#pragma once

#include "knowledge/catalogue.h"
#include "subjects/project/sources.h"

namespace kernfit::subjects {

struct LooseInstall {
  std::string path;
  std::string place;
  std::string package;  // the first GPU package
  Texts choices;        // the versions and variants that it asks for: "2.4.1", "cu118"
  Texts others;         // the packages whose own needs are not known
};

bool may_hold_commands(const std::string& path);

// The first thousand that name a GPU package, or one whose needs are not known.
std::vector<LooseInstall> find_loose_installs(const Sources& sources,
                                              const std::vector<std::string>& paths,
                                              const Catalogue& catalogue);

}  // namespace kernfit::subjects
