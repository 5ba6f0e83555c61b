#include "subjects/loader/preloads.h"

#include "base/text.h"
#include "subjects/python/site_walk.h"

namespace kernfit::subjects {

Texts signs_of_opening_libraries(const Software& software) {
  Texts signs = {"CDLL", "cdll", "load_library", "pathfinder", "dlopen"};
  // Importing a framework loads its libraries.
  for (const Framework& other : software.frameworks) {
    if (other.provides.empty()) continue;
    signs.push_back("import " + other.packages.front());
    signs.push_back("from " + other.packages.front());
  }
  return signs;
}

Preloads::Preloads(const LoadContext& context) : context_(context) {
  for (const InstalledPackage& package : context.installation.packages) {
    for (const std::string& path : package.binaries) {
      if (contains(path, "/stubs/")) continue;
      Copies& copies = by_name_[loader_name(std::string(file_name(path)))];
      copies.by_package.emplace(&package, &path);
      copies.packages.emplace(normalise_name(package.package.name), &package);
    }
  }
}

const std::string* Preloads::find(const std::string& name, const InstalledPackage* near) const {
  const auto found = by_name_.find(loader_name(name));
  if (found == by_name_.end()) return nullptr;
  const Copies& copies = found->second;
  if (copies.by_package.contains(near)) return copies.by_package.at(near);
  const InstalledPackage* required = nullptr;
  if (near != nullptr && copies.by_package.size() > 1) {
    for (const Requirement& each : near->package.requirements) {
      const auto holder = copies.packages.find(each.name);
      if (holder != copies.packages.end() && (required == nullptr || holder->second < required))
        required = holder->second;
    }
  }
  return required != nullptr ? copies.by_package.at(required) : copies.by_package.begin()->second;
}

bool Preloads::opens_libraries(const InstalledPackage& package) const {
  const auto [known, is_new] = opens_libraries_.try_emplace(&package);
  if (!is_new) return known->second;
  const Framework* framework = context_.software().framework_of_package(package.package.name);
  if (framework != nullptr && !framework->preload_fix.empty()) return false;
  const Texts signs = signs_of_opening_libraries(context_.software());
  return known->second =
             !find_in_sources(context_.volume, package.sources, {signs.begin(), signs.end()}, 1)
                  .empty();
}

LinkMap::Preloader Preloads::preloader_for(const InstalledPackage& package) {
  return [this, &package](const std::string& name, bool is_last_resort) -> std::optional<Found> {
    const std::string* path = find(name, &package);
    const Family* family = context_.software().family_of_file(name);
    if (path == nullptr || (family != nullptr && family->driver)) return std::nullopt;
    // Windows has no RPATH: every package adds its folders from Python.
    if (context_.installation.is_lone_package || to_lower(name).ends_with(".dll")) {
      return Found{*path, "the package's own code"};
    }
    const InstalledPackage* owner = context_.installation.owner(*path);
    const bool is_wanted = is_last_resort || family != nullptr;
    if (!is_wanted || owner->site.empty() || !opens_libraries(package)) return std::nullopt;
    return Found{*path, package.package.name + "'s own code, presumably"};
  };
}

}  // namespace kernfit::subjects
