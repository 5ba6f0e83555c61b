// Pins any package in a declaration, whether or not the declaration names it yet.
#pragma once

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

struct NewRequirement {
  std::string name;
  std::string version = {};  // empty to leave it as it is
  std::string extras = {};   // likewise
  Location beside = {};      // the requirement that brings it, for one that has to be added
};

// The places at which the declaration asks for a package, or limits it.
std::vector<WrittenPin> written_requirements(const std::string& name,
                                             const subjects::Declaration& declaration,
                                             const subjects::Project& project);

// The edits are refused if it cannot be said in the declaration's files.
void edit_requirement(const NewRequirement& wanted, const subjects::Declaration& declaration,
                      const subjects::Project& project, Edits& edits);

// Changes the Python that the declaration states, as in "python=3.7".
// Says whether it is that of an image.
bool edit_python(const LibraryVersion& to, const subjects::Declaration& declaration,
                 const subjects::Project& project, Edits& edits);

// Only the tool that reads the wheels can write their hashes.
void refuse_hashed_file(const subjects::SourceFile& file, const subjects::Project& project,
                        Edits& edits);

// False if no pin of the declaration can be changed, for that reason.
bool can_be_edited(const subjects::Declaration& declaration, const subjects::Project& project);

}  // namespace kernfit::remedy
