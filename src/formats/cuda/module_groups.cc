#include "formats/cuda/module_groups.h"

#include <algorithm>
#include <set>

#include "io/fields.h"

namespace kernfit::formats {
namespace {

[[noreturn]] void report_damage(const DataSection& section, std::uint64_t offset,
                                const std::string& reason) {
  const std::string place = section.name.empty() ? "" : " of section " + section.name;
  throw ReadError("truncated or corrupt: the GPU code at byte " +
                  std::to_string(offset - section.range.offset) + place + " " + reason);
}

bool holds_only_fatbins(const DataSection& section) {
  return section.use == SectionUse::kFatbins || section.use == SectionUse::kRelocatableFatbins;
}

// Null if there is none. The sections are in order.
const DataSection* section_at(const Layout& layout, std::uint64_t offset) {
  const auto found = std::ranges::partition_point(
      layout.sections, [&](const DataSection& each) { return each.range.end() <= offset; });
  return found != layout.sections.end() && found->range.holds(offset) ? &*found : nullptr;
}

// The addresses of the modules that came from a device link.
std::set<std::uint64_t> linked_addresses(const Layout& layout, const Sweep& sweep) {
  std::set<std::uint64_t> addresses;
  for (const Mark& mark : sweep.marks) {
    const DataSection* section = section_at(layout, mark.offset);
    if (section != nullptr && section->use == SectionUse::kWrappers &&
        mark.bytes.starts_with(kLinkedWrapperMarker))
      addresses.insert(io::u64(mark.bytes, kLinkedWrapperMarker.size()));
  }
  return addresses;
}

ModuleRole role_of(const Fatbin& fatbin, const DataSection& section,
                   const std::set<std::uint64_t>& linked) {
  if (section.use == SectionUse::kRelocatableFatbins) return ModuleRole::kRelocatable;
  if (section.use != SectionUse::kFatbins || section.name.empty()) return ModuleRole::kEmbedded;
  // Objects, and libraries linked by lld, leave the address to a relocation. A device link writes
  // no PTX, so there any module without PTX is taken for its result.
  const bool is_linked =
      linked.contains(0)
          ? std::none_of(fatbin.entries.begin(), fatbin.entries.end(),
                         [](const FatbinEntry& e) { return e.image.kind == ImageKind::kPtx; })
          : linked.contains(section.address + (fatbin.range.offset - section.range.offset));
  return is_linked ? ModuleRole::kLinked : ModuleRole::kRegistered;
}

}  // namespace

void ModuleGrouper::add_file(const Layout& layout, const Sweep& sweep,
                             const std::function<ModuleContents(std::size_t)>& contents_of) {
  const std::set<std::uint64_t> linked = linked_addresses(layout, sweep);
  for (const FatbinDamage& damage : sweep.damage) {
    if (const DataSection* section = section_at(layout, damage.offset))
      report_damage(*section, damage.offset, damage.reason);
  }
  for (const DataSection& section : layout.sections) {
    auto fatbin = std::partition_point(
        sweep.fatbins.begin(), sweep.fatbins.end(),
        [&](const Fatbin& candidate) { return candidate.range.offset < section.range.offset; });
    // In a section that holds only fatbins, any other data is a fatbin whose header is damaged.
    std::uint64_t next_data = section.range.offset;
    for (; fatbin != sweep.fatbins.end() && section.range.holds(fatbin->range.offset); ++fatbin) {
      if (holds_only_fatbins(section) && fatbin->range.offset != next_data) break;
      if (fatbin->range.end() > section.range.end()) {
        report_damage(section, fatbin->range.offset, "runs past the end");
      }
      add(section.name, role_of(*fatbin, section, linked), *fatbin,
          contents_of(static_cast<std::size_t>(fatbin - sweep.fatbins.begin())));
      next_data = fatbin->next_data;
    }
    if (holds_only_fatbins(section) && section.range.holds(next_data)) {
      report_damage(section, next_data, "is not a whole fatbin");
    }
  }
}

void ModuleGrouper::add(const std::string& section, ModuleRole role, const Fatbin& fatbin,
                        const ModuleContents& contents) {
  const std::vector<FatbinEntry>& entries = fatbin.entries;
  // Each device link has inputs of its own, so linked modules stay apart.
  const std::size_t serial = role == ModuleRole::kLinked ? groups_.size() : 0;
  ModuleGroup& group = groups_[{section, role, sorted_images(entries), contents.has_code, serial}];
  if (group.count++ == 0) {
    constexpr std::size_t kMostGroups = 10'000;
    if (groups_.size() > kMostGroups) throw TooLarge("over 10,000 kinds of module");
    group.section = section;
    group.role = role;
    group.has_code = contents.has_code;
  }
  if (group.count == 1 || fatbin.range.size < group.sample.size)
    group.sample = {member_offset_ + fatbin.range.offset, fatbin.range.size};
  for (const FatbinEntry& entry : entries) {
    group.images[entry.image] += {1, entry.payload.size, entry.unpacked_size};
  }
  group.toolkit = std::max(group.toolkit, contents.toolkit);
  for (const auto& [name, image] : contents.kernels) group.kernels[name].insert(image);
  group.kernels_complete = group.kernels_complete && contents.kernels_complete;
}

std::vector<ModuleGroup> ModuleGrouper::take() {
  std::vector<ModuleGroup> groups;
  groups.reserve(groups_.size());
  for (auto& [key, group] : groups_) groups.push_back(std::move(group));
  groups_.clear();
  return groups;
}

}  // namespace kernfit::formats
