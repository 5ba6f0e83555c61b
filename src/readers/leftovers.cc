#include "readers/leftovers.h"

#include <algorithm>
#include <optional>

#include "model/text.h"
#include "readers/archive_volume.h"

namespace kernfit {
namespace {

std::string named_folder_of(const FolderEntry& file) {
  return file.path.substr(0, file.path.size() - std::min(file.name.size(), file.path.size()));
}

void add_leftover(const FolderEntry& file, Leftovers& left) {
  std::optional<Unjudged> kind = unjudged_kind(file.path);
  if (!kind && !left.is_judged && !contains(file_name(file.path), ".") && is_archive(file.path))
    kind = Unjudged::kArchive;
  if (kind == Unjudged::kArchive) left.archives.push_back(file);
  if (kind == Unjudged::kImage || kind == Unjudged::kClosedArchive ||
      (kind == Unjudged::kWeights && !left.is_judged))
    left.first_of_kind.try_emplace(*kind, file);
}

}  // namespace

std::map<std::string, Leftovers> sort_leftovers(const std::vector<FolderEntry>& files,
                                                DiskVolume& disk) {
  std::map<std::string, Leftovers> folders;
  std::vector<const FolderEntry*> rest;
  for (const FolderEntry& file : files) {
    if (file.is_subject || !file.problem.empty()) continue;
    if (is_named_like_package(file_name(file.path)) ||
        disk.facts(disk.tree().absolute(file.path)).is_built_with_cuda()) {
      folders[named_folder_of(file)].is_judged = true;
    } else {
      rest.push_back(&file);
    }
  }
  for (const FolderEntry* file : rest) add_leftover(*file, folders[named_folder_of(*file)]);
  return folders;
}

}  // namespace kernfit
