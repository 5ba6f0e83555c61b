#include "subjects/binaries/leftovers.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "io/file.h"
#include "model/aside.h"
#include "subjects/binaries/archive_volume.h"

namespace kernfit::subjects {
namespace {

std::string named_folder_of(const io::FolderEntry& file) {
  return file.path.substr(0, file.path.size() - std::min(file.name.size(), file.path.size()));
}

// Data, the results of runs, and what other tools keep.
bool lies_among_data(const std::string& name) {
  static const RE2 kData(
      R"((?i)(^|/)((test_?)?data|datasets?|assets|checkpoints?|weights|models|runs|logs|outputs?|results|wandb|node_modules|\.[^/]+)/)");
  return RE2::PartialMatch(name, kData);
}

// A script or a Git LFS pointer may have such a name too. An installer starts as a script, but ends
// with what it packs.
bool ends_as_text(const std::string& path) {
  try {
    const io::File file(path);
    const std::uint64_t length = std::min<std::uint64_t>(file.size(), 4 * kKiB);
    return !contains(file.read({file.size() - length, length}, "its end"),
                     std::string_view("\0", 1));
  } catch (const ReadError&) {
    return false;
  }
}

void add_leftover(const io::FolderEntry& file, Leftovers& left) {
  std::optional<Unjudged> kind = unjudged_kind(file.path);
  if (!kind && !contains(file_name(file.path), ".") && is_archive(file.path))
    kind = Unjudged::kArchive;
  if (kind == Unjudged::kArchive) left.archives.push_back(file);
  if (kind == Unjudged::kImage || kind == Unjudged::kClosedArchive || kind == Unjudged::kWeights)
    left.first_of_kind.try_emplace(*kind, file);
}

// Beside code that has a verdict, a file's name alone is too little to doubt that verdict.
void add_leftover_beside_code(const io::FolderEntry& file, Leftovers& left) {
  const std::optional<Unjudged> kind = unjudged_kind(file.path);
  if (!kind || is_aside(file.name)) return;
  const bool is_data = lies_among_data(file.name);
  if (kind == Unjudged::kArchive && is_archive(file.path))
    (is_data ? left.data_archives : left.archives).push_back(file);
  if ((kind == Unjudged::kImage || kind == Unjudged::kClosedArchive) && !is_data &&
      !ends_as_text(file.path))
    left.first_of_kind.try_emplace(*kind, file);
}

}  // namespace

std::map<std::string, Leftovers> sort_leftovers(const std::vector<io::FolderEntry>& files,
                                                bool is_project, DiskVolume& disk) {
  std::map<std::string, Leftovers> folders;
  std::vector<const io::FolderEntry*> rest;
  for (const io::FolderEntry& file : files) {
    if (file.is_subject || !file.problem.empty()) continue;
    if (is_named_like_package(file_name(file.path)) ||
        disk.facts(disk.tree().absolute(file.path)).is_built_with_cuda()) {
      folders[named_folder_of(file)].is_judged = true;
    } else {
      rest.push_back(&file);
    }
  }
  for (const io::FolderEntry* file : rest) {
    Leftovers& left = folders[named_folder_of(*file)];
    left.is_judged = left.is_judged || is_project;
    (left.is_judged ? add_leftover_beside_code : add_leftover)(*file, left);
  }
  return folders;
}

}  // namespace kernfit::subjects
