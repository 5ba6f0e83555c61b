// What a folder holds besides binaries and packages.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/folder.h"
#include "subjects/binaries/unjudged.h"
#include "subjects/binaries/volume.h"

namespace kernfit::subjects {

struct Leftovers {
  bool is_judged = false;  // something else in the folder has a verdict
  std::vector<io::FolderEntry> archives;
  // Those that lie among data or the files of tools, where something else has a verdict.
  std::vector<io::FolderEntry> data_archives;
  std::map<Unjudged, io::FolderEntry> first_of_kind;  // of what cannot be opened
};

// By the folder that was named.
std::map<std::string, Leftovers> sort_leftovers(const std::vector<io::FolderEntry>& files,
                                                bool is_project, DiskVolume& disk);

}  // namespace kernfit::subjects
