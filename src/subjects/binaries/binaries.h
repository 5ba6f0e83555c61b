// Reads files and folders of compiled code into a Stack, with one component for each file.
#pragma once

#include <string>
#include <vector>

#include "io/folder.h"
#include "model/stack.h"
#include "subjects/binaries/archive_volume.h"

namespace kernfit::subjects {

// Files in a folder that have nothing to do with CUDA are left out, and its wheels and conda
// packages are added to `packages`. Whatever cannot be read goes to Stack::unreadable.
Stack read_binaries(std::vector<io::FolderEntry> entries, DiskVolume& disk,
                    std::vector<std::string>& packages);

// The same for the members of an archive, but those at or below the shown paths in `excluded`.
Stack read_binaries(ArchiveVolume& archive, const std::vector<std::string>& excluded);

}  // namespace kernfit::subjects
