#include "subjects/binaries/binaries.h"

#include <set>

#include "base/text.h"
#include "subjects/binaries/library_names.h"
#include "subjects/python/site_walk.h"

namespace kernfit::subjects {
namespace {

// `path` is where the volume has the entry.
void add_file(const io::FolderEntry& entry, const std::string& path, Volume& volume, Stack& stack) {
  std::optional<Binary> binary = volume.binary(path);
  const FileFacts& facts = volume.facts(path);
  if (binary && (entry.is_subject || binary->concerns_cuda())) {
    binary->path = entry.path;
    Component& component = stack.components.emplace_back();
    component.name = entry.name;
    if (entry.is_subject) component.interest = Interest::kNamed;
    component.binaries.push_back(std::move(*binary));
  } else if (!binary && (entry.is_subject || facts.is_faulty)) {
    stack.unreadable.push_back({entry.name, entry.path, facts.problem, entry.is_subject});
    if (facts.is_of_unknown_format) stack.unreadable.back().kind = Unreadable::Kind::kUnknownFormat;
  }
}

}  // namespace

Stack read_binaries(std::vector<io::FolderEntry> entries, DiskVolume& disk,
                    std::vector<std::string>& packages) {
  std::erase_if(entries, [&](const io::FolderEntry& entry) {
    // Python keeps a wheel of pip in ensurepip/_bundled.
    const bool is_package = entry.problem.empty() && is_named_like_package(file_name(entry.path)) &&
                            !contains(entry.path, "/_bundled/");
    if (is_package) packages.push_back(entry.path);
    return is_package;
  });
  std::vector<std::string> paths;
  for (const io::FolderEntry& entry : entries) {
    if (entry.problem.empty()) paths.push_back(disk.tree().absolute(entry.path));
  }
  disk.prepare(paths);

  Stack stack;
  auto path = paths.begin();
  for (const io::FolderEntry& entry : entries) {
    // Folders are full of dead links to documents; only one to a library is a loss.
    const bool is_harmless =
        entry.is_broken_link && !entry.is_subject && !is_named_like_binary(file_name(entry.path));
    if (entry.problem.empty()) {
      add_file(entry, *path++, disk, stack);
    } else if (!is_harmless) {
      stack.unreadable.push_back({entry.name, entry.path, entry.problem, entry.is_subject});
      if (entry.is_missing) stack.unreadable.back().kind = Unreadable::Kind::kMissing;
    }
  }
  return stack;
}

Stack read_binaries(ArchiveVolume& archive, const std::vector<std::string>& excluded) {
  const std::set<std::string> judged(excluded.begin(), excluded.end());
  const auto is_judged = [&](const std::string& path) { return judged.contains(path); };
  Stack stack;
  for (const std::string& path : archive.files()) {
    io::FolderEntry entry;
    entry.name = path.substr(1);
    entry.path = archive.tree().shown(path);
    if (std::ranges::none_of(path_and_folders_above(entry.path), is_judged))
      add_file(entry, path, archive, stack);
  }
  return stack;
}

}  // namespace kernfit::subjects
