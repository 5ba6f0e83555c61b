#include "subjects/julia/julia_depot.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "base/toml.h"
#include "io/bounded_toml.h"
#include "subjects/binaries/library_names.h"
#include "subjects/python/site_walk.h"

namespace kernfit::subjects {
namespace {

struct Artifact {
  std::string name;  // without the toolkit
  std::string hash;
  std::optional<ToolkitVersion> toolkit;
};

struct JuliaPackage {
  Package package;
  std::vector<Artifact> artifacts;
};

toml::table parse_file(const io::Tree& tree, const std::string& path) {
  try {
    return io::parse_bounded_toml(tree.text(path).value_or(""));
  } catch (const toml::parse_error& error) {
    throw ReadError("broken metadata: line " + std::to_string(error.source().begin.line) + ": " +
                    std::string(error.description()));
  }
}

// The toolkit is a tag such as cuda = "12.4", or ends the name, as in CUDA110 and CUDNN_CUDA110.
Artifact artifact_of(std::string_view name, const toml::table& entry) {
  Artifact artifact{std::string(name), entry["git-tree-sha1"].value_or(std::string()),
                    std::nullopt};
  const std::vector<int> tag = release_of(entry["cuda"].value_or(std::string())).parts;
  if (!tag.empty()) artifact.toolkit = {tag.front(), tag.size() > 1 ? tag[1] : 0};
  const std::size_t lead = name.rfind("CUDA");
  if (const auto packed = parse_number(name.substr(std::min(lead, name.size() - 4) + 4));
      packed && lead != std::string_view::npos) {
    artifact.name.resize(lead + 4);
    artifact.toolkit = ToolkitVersion::from_packed(*packed);
  }
  return artifact;
}

std::vector<Artifact> artifacts_in(const toml::table& document) {
  std::vector<Artifact> artifacts;
  for (const auto& [name, entries] : document) {
    if (name.length() < 4) continue;
    if (entries.is_table()) artifacts.push_back(artifact_of(name.str(), *entries.as_table()));
    if (!entries.is_array_of_tables()) continue;
    for (const toml::node& entry : *entries.as_array()) {
      artifacts.push_back(artifact_of(name.str(), *entry.as_table()));
    }
  }
  return artifacts;
}

// Newest first.
std::vector<JuliaPackage> read_julia_packages(const io::Tree& tree, const std::string& depot,
                                              Stack& stack) {
  std::vector<JuliaPackage> packages;
  for (const std::string& list : tree.glob(depot, "packages/*/*/Artifacts.toml")) {
    JuliaPackage& found = packages.emplace_back();
    found.package.name = file_name(parent_path(parent_path(list)));
    found.package.installer = Installer::kJulia;
    std::string path = list;
    try {
      found.artifacts = artifacts_in(parse_file(tree, path));
      path = parent_path(list) + "/Project.toml";
      found.package.version = parse_file(tree, path)["version"].value_or(std::string());
    } catch (const ReadError& error) {
      stack.unreadable.push_back({found.package.name, tree.shown(path), error.what()});
    }
  }
  std::stable_sort(packages.begin(), packages.end(), [](const auto& a, const auto& b) {
    return is_older(release_of(b.package.version), release_of(a.package.version));
  });
  return packages;
}

class DepotReader {
 public:
  DepotReader(Volume& volume, const std::string& depot) : volume_(volume), depot_(depot) {}

  Stack read() {
    const io::Tree& tree = volume_.tree();
    std::vector<std::string> all;
    LinkedFiles behind_links = 0;
    for (const std::string& folder : tree.glob(depot_, "artifacts/*")) {
      Walk walk = walk_package(tree, folder, is_named_like_shared_object, &behind_links);
      std::erase_if(walk.files, [&](const std::string& path) {
        // Stubs and a bundled driver are left out. Julia uses the bundled one only where it works.
        return contains(path, "/stubs/") || volume_.software().is_drivers_file(file_name(path));
      });
      all.insert(all.end(), walk.files.begin(), walk.files.end());
      stack_.unreadable.insert(stack_.unreadable.end(), walk.unreadable.begin(),
                               walk.unreadable.end());
      files_[std::string(file_name(folder))] = std::move(walk.files);
    }
    volume_.prepare(all);
    for (const JuliaPackage& package : read_julia_packages(tree, depot_, stack_))
      add_package(package);

    const bool is_all_there_is = stack_.components.empty();
    for (const auto& [hash, files] : files_) {
      Component component;
      component.name = "artifacts/" + hash;
      component.is_loaded = is_all_there_is;
      add_files(hash, {}, component);
      if (!component.binaries.empty()) stack_.components.push_back(std::move(component));
    }
    return std::move(stack_);
  }

 private:
  void add_files(const std::string& hash, const Alternative& alternative, Component& component) {
    component.is_followed = true;
    const auto files = files_.find(hash);
    if (files == files_.end()) return;
    for (const std::string& path : std::exchange(files->second, {})) {
      if (!added_.insert(volume_.real(path)).second) continue;
      std::optional<Binary> binary = volume_.binary(path);
      if (volume_.facts(path).is_faulty) {
        stack_.unreadable.push_back(
            {component.name, volume_.tree().shown(path), volume_.facts(path).problem});
      }
      if (!binary || !binary->concerns_cuda()) continue;
      binary->alternative = alternative;
      component.binaries.push_back(std::move(*binary));
    }
  }

  void add_package(const JuliaPackage& package) {
    Component component;
    component.name = package.package.name;
    component.package = package.package;
    // A depot does not record which version a project uses, so only the newest counts as loaded.
    component.is_loaded = names_.insert(component.name).second;
    if (!component.is_loaded) component.name = package.package.str();
    bool offers_toolkit = false;
    for (const Artifact& artifact : package.artifacts) {
      Alternative alternative;
      if (artifact.toolkit)
        alternative = {artifact.name, artifact.toolkit->str(), artifact.toolkit};
      add_files(artifact.hash, alternative, component);
      if (artifact.toolkit) component.downloadable.push_back(*artifact.toolkit);
      offers_toolkit =
          offers_toolkit ||
          (artifact.toolkit && (artifact.name == "CUDA" || artifact.name == "CUDA_Runtime"));
    }
    if (!component.binaries.empty() || (offers_toolkit && component.is_loaded)) {
      stack_.components.push_back(std::move(component));
    }
  }

  Volume& volume_;
  const std::string& depot_;
  std::map<std::string, std::vector<std::string>> files_;  // by hash, until they are added
  std::set<std::string> added_;
  std::set<std::string> names_;
  Stack stack_;
};

}  // namespace

bool is_julia_depot(const io::Tree& tree, const std::string& folder) {
  constexpr std::size_t kHashLength = 40;
  std::string hash;
  for (std::size_t i = 0; i < kHashLength; ++i) hash += "[0-9a-f]";

  // A CI job's artifacts may be named by a hash too.
  const bool is_julias =
      file_name(folder) == ".julia" || tree.is_folder(join_path(folder, "packages"));
  return is_julias && (!tree.glob(folder, "artifacts/" + hash).empty() ||
                       !tree.glob(folder, "packages/*/*/Artifacts.toml").empty());
}

Stack read_julia_depot(Volume& volume, const std::string& folder) {
  return DepotReader(volume, folder).read();
}

}  // namespace kernfit::subjects
