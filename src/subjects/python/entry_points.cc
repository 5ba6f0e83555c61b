#include "subjects/python/entry_points.h"

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/binaries/library_names.h"

namespace kernfit::subjects {
namespace {

std::string module_of(const std::string& path) {
  return path.substr(0, path.find('.', path.rfind('/')));
}

// The length of a tag such as "cuda_v12" or "sm90a" at the start of the text, or zero.
std::size_t tag_length(std::string_view text) {
  for (const std::string_view lead : {"cuda", "cu", "sm"}) {
    if (!text.starts_with(lead)) continue;
    const std::size_t digits = std::min(text.find_first_not_of("_-v", lead.size()), text.size());
    std::size_t end = std::min(text.find_first_not_of("0123456789", digits), text.size());
    if (end < digits + 2 || digits > lead.size() + 2) continue;
    if (end < text.size() && contains("afx", text.substr(end, 1))) ++end;
    return end;
  }
  return 0;
}

}  // namespace

LibraryVersion python_of_modules(const InstalledPackage& package) {
  for (const std::string& path : package.binaries) {
    const std::string tag(python_tag(file_name(path)));
    if (tag.size() > 1) return release_of(tag.substr(0, 1) + "." + tag.substr(1));
  }
  return {};
}

bool suits_platform(const LoadContext& context, const std::string& path) {
  const PythonLayout& layout = context.installation.layout;
  const std::string name = to_lower(file_name(path));
  const bool is_for_windows =
      name.ends_with(".dll") || name.ends_with(".pyd") || name.ends_with(".exe");
  if (layout.is_windows) return is_for_windows;
  if (layout.interpreter.empty()) return true;
  const Linkage* python = context.volume.linkage(layout.interpreter);
  const Linkage* file = context.volume.linkage(context.volume.real(path));
  return !is_for_windows &&
         (python == nullptr || file == nullptr || python->platform == file->platform);
}

const std::vector<std::string>& extension_modules(const LoadContext& context,
                                                  const InstalledPackage& package) {
  const auto [known, is_new] = context.modules.try_emplace(&package);
  std::vector<std::string>& modules = known->second;
  if (!is_new) return modules;
  const std::vector<int>& version = context.installation.layout.version.parts;
  const std::string own_tag =
      version.size() < 2 ? "" : std::to_string(version[0]) + std::to_string(version[1]);
  std::set<std::string> built_for_this_python;
  for (const std::string& path : package.binaries) {
    // conda installs a package's libraries in the prefix, outside any folder that Python imports
    // from.
    const auto holds_it = [&](const Site& site) { return is_within(path, site.path); };
    const bool is_importable = !package.site.empty() && !contains(path, ".libs/") &&
                               (package.package.installer != Installer::kConda ||
                                find_first(context.installation.layout.sites, holds_it) != nullptr);
    if (!is_importable || !is_extension_module(file_name(path)) || !suits_platform(context, path))
      continue;
    modules.push_back(path);
    if (python_tag(file_name(path)) == own_tag) built_for_this_python.insert(module_of(path));
  }
  // A checkout keeps the builds for every Python that has used it.
  std::erase_if(modules, [&](const std::string& path) {
    return !own_tag.empty() && python_tag(file_name(path)) != own_tag &&
           built_for_this_python.contains(module_of(path));
  });
  return modules;
}

Alternative alternative_in_path(std::string_view path) {
  Alternative alternative;
  for (std::size_t i = 0; i < path.size();) {
    const bool starts_word = i == 0 || std::isalpha(static_cast<unsigned char>(path[i - 1])) == 0;
    const std::size_t length = starts_word ? tag_length(path.substr(i)) : 0;
    if (length == 0) {
      alternative.choice += path[i++];
      continue;
    }
    alternative.choice += '*';
    alternative.option += path.substr(i, length);
    i += length;
  }
  return alternative.option.empty() ? Alternative{} : alternative;
}

}  // namespace kernfit::subjects
