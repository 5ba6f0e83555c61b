#include "subjects/wheels/wheel_volume.h"

#include <fmt/format.h>

#include "base/paths.h"
#include "base/text.h"

namespace kernfit::subjects {

WheelVolume::WheelVolume(const LibraryVersion& python, const Platform& platform, bool sees_system,
                         const Knowledge& knowledge)
    : Volume(knowledge) {
  layout_.prefix = "/<environment>";
  layout_.version = python;
  layout_.sites = {{layout_.prefix + "/lib/python/site-packages"}};
  layout_.is_windows = platform.is_windows();
  if (sees_system) system_ = std::make_unique<DiskVolume>(formats::Depth::kVerdict, knowledge);
}

void WheelVolume::install(const Release& release, const SharedFacts& facts) {
  const std::string& site = layout_.sites.front().path;
  const auto add = [&](const std::string& path, std::uint64_t size, std::string text) {
    members_.add({path, io::FileKind::kFile, size, "", nullptr}, std::move(text));
  };
  std::string record;
  std::set<std::string> tops;
  for (const WheelMember& member : facts->members) {
    const std::string path = tidy_path(join_path(site, member.path));
    add(path, member.size, member.text.value_or(""));
    if (member.code) code_[path] = &*member.code;
    if (!contains(member.path, "\n")) record += fmt::format("{},,{}\n", member.path, member.size);
    tops.insert(member.path.substr(0, member.path.find('/')));
  }
  for (const std::string& top : tops) wheels_.emplace(join_path(site, top), facts);
  std::string metadata = fmt::format("Name: {}\nVersion: {}\n", release.name, release.version);
  for (const std::string& need : facts->needs) metadata += "Requires-Dist: " + need + "\n";
  const std::string folder = fmt::format("{}/{}-{}.dist-info/", site,
                                         replace_all(release.name, "-", "_"), release.version);
  add(folder + "METADATA", metadata.size(), metadata);
  add(folder + "RECORD", record.size(), record);
  if (contains(release.address, "manylinux")) add(folder + "WHEEL", 0, "Tag: manylinux\n");
}

bool WheelVolume::is_of_system(const std::string& path) const {
  return system_ && !path.starts_with(layout_.prefix);
}

const io::Tree& WheelVolume::tree_for(const std::string& path) const {
  if (is_of_system(path)) return system_->tree();
  return members_;
}

void WheelVolume::prepare(const std::vector<std::string>& paths) {
  Texts on_disk;
  for (const std::string& path : paths) {
    const auto code = code_.find(real(path));
    if (code != code_.end()) facts_.try_emplace(code->first, code->second->file);
    if (is_of_system(path)) on_disk.push_back(path);
  }
  if (system_) system_->prepare(on_disk);
  for (const std::string& path : on_disk) facts_.try_emplace(real(path), system_->facts(path));
}

const Linkage* WheelVolume::linkage(const std::string& path) {
  return is_of_system(path) ? system_->linkage(path) : Volume::linkage(path);
}

const formats::Symbols* WheelVolume::symbols(const std::string& path) {
  if (is_of_system(path)) return system_->symbols(path);
  const auto code = code_.find(real(path));
  return code != code_.end() && code->second->symbols ? &*code->second->symbols : nullptr;
}

std::optional<std::set<std::string>> WheelVolume::known_in_sources(
    const Texts& tops, const std::set<std::string>& texts) const {
  std::set<std::string> found;
  for (const std::string& top : tops) {
    for (auto [wheel, end] = wheels_.equal_range(top); wheel != end; ++wheel)
      std::ranges::set_intersection(wheel->second->words, texts, std::inserter(found, found.end()));
  }
  return found;
}

std::optional<io::FileStatus> WheelVolume::status(const std::string& path) const {
  return tree_for(path).status(path);
}

std::optional<std::string> WheelVolume::real_path(const std::string& path) const {
  return tree_for(path).real_path(path);
}

std::vector<io::Child> WheelVolume::list(const std::string& folder) const {
  return tree_for(folder).list(folder);
}

std::optional<std::string> WheelVolume::bytes(const std::string& path) const {
  return tree_for(path).bytes(path);
}

std::optional<std::string> WheelVolume::head(const std::string& path, std::size_t most) const {
  return tree_for(path).head(path, most);
}

// "site-packages/torch/lib/libc10.so".
std::string WheelVolume::shown(const std::string& path) const {
  const std::string above = parent_path(layout_.sites.front().path);
  if (is_of_system(path)) return system_->tree().shown(path);
  if (is_within(path, above)) return std::string(path_below(path, above));
  return path.starts_with(layout_.prefix) ? path.substr(1) : path;
}

}  // namespace kernfit::subjects
