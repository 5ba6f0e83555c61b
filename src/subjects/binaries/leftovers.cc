#include "subjects/binaries/leftovers.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "model/aside.h"
#include "subjects/binaries/archive_volume.h"

namespace kernfit::subjects {
namespace {

std::string named_folder_of(const io::FolderEntry& file) {
  return file.path.substr(0, file.path.size() - std::min(file.name.size(), file.path.size()));
}

// What lies in a folder of data, or of examples and their like, is not what the user runs.
bool is_put_aside(const std::string& name) {
  static const RE2 kData(R"((?i)(^|/)(data|datasets?|assets|checkpoints?|weights|models)/)");
  return is_aside(name) || RE2::PartialMatch(name, kData);
}

void add_leftover(const io::FolderEntry& file, Leftovers& left) {
  std::optional<Unjudged> kind = unjudged_kind(file.path);
  if (!kind && !left.is_judged && !contains(file_name(file.path), ".") && is_archive(file.path))
    kind = Unjudged::kArchive;
  if (kind == Unjudged::kArchive) left.archives.push_back(file);
  if (kind == Unjudged::kImage || kind == Unjudged::kClosedArchive ||
      (kind == Unjudged::kWeights && !left.is_judged))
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
    if (!left.is_judged || !is_put_aside(file->name)) add_leftover(*file, left);
  }
  return folders;
}

}  // namespace kernfit::subjects
