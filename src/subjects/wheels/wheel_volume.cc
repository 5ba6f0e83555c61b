#include "subjects/wheels/wheel_volume.h"

#include <fmt/format.h>

#include "base/paths.h"
#include "base/text.h"

namespace kernfit::subjects {

WheelVolume::WheelVolume(PythonLayout layout, std::string site, std::shared_ptr<DiskVolume> disk,
                         const Knowledge& knowledge)
    : Volume(knowledge),
      LayeredTree(disk ? &disk->tree() : nullptr),
      layout_(std::move(layout)),
      site_(std::move(site)),
      system_(std::move(disk)) {}

WheelVolume::WheelVolume(const LibraryVersion& python, const Platform& platform, bool sees_system,
                         const Knowledge& knowledge)
    : WheelVolume(
          {"/<environment>", "", python, {{kNewSite}}, platform.is_windows()}, kNewSite,
          sees_system ? std::make_shared<DiskVolume>(formats::Depth::kVerdict, knowledge) : nullptr,
          knowledge) {}

void WheelVolume::install(const Release& release, const SharedFacts& facts) {
  std::string record;
  std::set<std::string> tops;
  for (const WheelMember& member : facts->members) {
    const std::string path = tidy_path(join_path(site_, member.path));
    add(path, member.size, member.text.value_or(""));
    if (member.code) code_[path] = &*member.code;
    if (!contains(member.path, "\n")) record += fmt::format("{},,{}\n", member.path, member.size);
    tops.insert(member.path.substr(0, member.path.find('/')));
  }
  for (const std::string& top : tops) wheels_.emplace(join_path(site_, top), facts);
  std::string metadata = fmt::format("Name: {}\nVersion: {}\n", release.name, release.version);
  for (const std::string& need : facts->needs) metadata += "Requires-Dist: " + need + "\n";
  const std::string folder = fmt::format("{}/{}-{}.dist-info/", site_,
                                         replace_all(release.name, "-", "_"), release.version);
  add(folder + "METADATA", metadata.size(), metadata);
  add(folder + "RECORD", record.size(), record);
  if (contains(release.address, "manylinux")) add(folder + "WHEEL", 0, "Tag: manylinux\n");
}

void WheelVolume::prepare(const std::vector<std::string>& paths) {
  Texts on_disk;
  for (const std::string& path : paths) {
    const auto code = code_.find(real(path));
    if (code != code_.end()) facts_.try_emplace(code->first, code->second->file);
    if (is_lower(path)) on_disk.push_back(located(path));
  }
  if (system_) system_->prepare(on_disk);
  for (const std::string& path : on_disk) facts_.try_emplace(real(path), system_->facts(path));
}

const Linkage* WheelVolume::linkage(const std::string& path) {
  return is_lower(path) ? system_->linkage(real(path)) : Volume::linkage(path);
}

const formats::Symbols* WheelVolume::symbols(const std::string& path) {
  if (is_lower(path)) return system_->symbols(real(path));
  const auto code = code_.find(real(path));
  return code != code_.end() && code->second->symbols ? &*code->second->symbols : nullptr;
}

std::optional<std::set<std::string>> WheelVolume::known_in_sources(
    const Texts& tops, const std::set<std::string>& texts) const {
  std::set<std::string> found;
  for (const std::string& top : tops) {
    if (is_lower(top)) return std::nullopt;
    for (auto [wheel, end] = wheels_.equal_range(top); wheel != end; ++wheel)
      std::ranges::set_intersection(wheel->second->words, texts, std::inserter(found, found.end()));
  }
  return found;
}

// "site-packages/torch/lib/libc10.so".
std::string WheelVolume::shown(const std::string& path) const {
  const std::string above = parent_path(site_);
  if (system_ && (site_ != kNewSite || !path.starts_with(layout_.prefix)))
    return system_->tree().shown(path);
  if (is_within(path, above)) return std::string(path_below(path, above));
  return path.starts_with(layout_.prefix) ? path.substr(1) : path;
}

}  // namespace kernfit::subjects
