#include "subjects/python/dpkg.h"

#include "base/paths.h"
#include "base/text.h"

namespace kernfit::subjects {
namespace {

constexpr std::string_view kDatabase = "/var/lib/dpkg";

std::string version_in_status(std::string_view status, const std::string& name) {
  const std::size_t start = status.find("\nPackage: " + name + "\n");
  if (start == std::string_view::npos) return "";
  const std::string_view entry = status.substr(start, status.find("\n\n", start + 1) - start);
  for (const std::string_view line : split(entry, '\n')) {
    if (line.starts_with("Version:")) return std::string(trim(line.substr(8)));
  }
  return "";
}

}  // namespace

std::map<std::string, Package> find_debian_owners(const io::Tree& tree,
                                                  const std::vector<std::string>& paths) {
  std::map<std::string, Package> owners;
  std::multimap<std::string_view, const std::string*> by_name;
  for (const std::string& path : paths) {
    if (path.starts_with("/usr/") || path.starts_with("/opt/") || path.starts_with("/lib")) {
      by_name.emplace(file_name(path), &path);
    }
  }
  if (by_name.empty()) return owners;
  try {
    const std::string status = "\n" + tree.text(join_path(kDatabase, "status")).value_or("");
    for (const std::string& list : tree.glob(join_path(kDatabase, "info/*.list"))) {
      const std::string files = tree.text(list).value_or("");
      for (const std::string_view file : split(files, '\n')) {
        for (auto [each, end] = by_name.equal_range(file_name(file)); each != end; ++each) {
          // A list may name /lib where the file is in /usr/lib.
          if (tree.real_path(std::string(file)) != *each->second) continue;
          const std::string_view name = file_name(list);
          Package& package = owners[*each->second];
          package.name = name.substr(0, std::min(name.find(':'), name.rfind('.')));
          package.version = version_in_status(status, package.name);
          package.installer = Installer::kDpkg;
        }
      }
    }
  } catch (const ReadError&) {
    // The files are still judged, under their own names.
  }
  return owners;
}

}  // namespace kernfit::subjects
