#include "subjects/python/lone_package.h"

#include "base/text.h"
#include "subjects/binaries/library_names.h"
#include "subjects/python/conda_metadata.h"
#include "subjects/python/indirect_users.h"
#include "subjects/python/site_walk.h"

namespace kernfit::subjects {
namespace {

// Merges what was found in the archive into one package, which owns every file.
Installation as_one_package(const io::Tree& tree, Installation installation,
                            const Package& package) {
  InstalledPackage whole{package, "", {}, {}, {}};
  if (!installation.layout.sites.empty()) whole.site = installation.layout.sites.front().path;
  for (const InstalledPackage& part : installation.packages) {
    whole.sources.insert(whole.sources.end(), part.sources.begin(), part.sources.end());
  }
  whole.binaries = walk_package(tree, "/", is_named_like_binary).files;
  // GPU code that only its own tests load is not judged.
  std::erase_if(whole.binaries, [](const std::string& path) {
    return is_loose_code(file_name(path)) && !is_loose_code(path);
  });
  // Programs have no ending to know them by.
  for (std::string& path :
       walk_package(tree, "/", [](std::string_view name) { return !contains(name, "."); }).files) {
    whole.programs.push_back(std::move(path));
  }
  installation.packages = {std::move(whole)};
  installation.claims.clear();
  installation.lost_libraries.clear();
  return installation;
}

}  // namespace

std::optional<Installation> read_lone_package(const io::Tree& tree) {
  const bool is_conda = tree.is_file("/info/index.json");
  const std::size_t wheels = tree.glob("/*.dist-info").size() + tree.glob("/EGG-INFO").size();
  if (!is_conda && wheels != 1) return std::nullopt;

  PythonLayout layout;
  layout.prefix = "/";
  const std::vector<std::string> patterns =
      is_conda ? std::vector<std::string>{"/lib/python*/site-packages", "/Lib/site-packages",
                                          "/site-packages"}
               : std::vector<std::string>{"/", "/*.data/p*lib"};
  for (const std::string& pattern : patterns) {
    for (const std::string& site : tree.glob(pattern)) layout.sites.push_back({site});
  }
  Installation installation = read_packages(tree, std::move(layout), true);
  Package package;
  if (!is_conda) {
    package = installation.packages.empty() ? Package{} : installation.packages.front().package;
    if (package.name.empty()) return std::nullopt;
  } else {
    try {
      package = parse_conda_record(tree.text("/info/index.json").value_or("")).package;
    } catch (const ReadError& error) {
      throw ReadError(std::string("info/index.json: ") + error.what());
    }
  }
  return as_one_package(tree, std::move(installation), package);
}

}  // namespace kernfit::subjects
