// Install commands in files that are no declarations: a Makefile, a notebook, a README that gives
// no clear way. They are not followed, since such a file mostly offers several, but they show what
// users are told to install.
#pragma once

#include "knowledge/catalogue.h"

namespace kernfit::subjects {

struct LooseInstall {
  std::string path;
  Location place;
  std::string package;  // the first GPU package
  Texts choices;        // the versions and variants that it asks for: "2.4.1", "cu118"
  Texts others;         // the packages whose own needs are not known
};

bool may_hold_commands(const std::string& path);

// Adds those that name a GPU package, or one whose needs are not known, up to a thousand in all.
void add_loose_installs(const std::string& text, const std::string& path, const std::string& shown,
                        const Catalogue& catalogue, std::vector<LooseInstall>& installs);

}  // namespace kernfit::subjects
