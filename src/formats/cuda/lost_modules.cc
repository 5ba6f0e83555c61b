#include "formats/cuda/lost_modules.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace kernfit::formats {
namespace {

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::uint64_t kWrapperSize = 24;

struct FatbinCount {
  std::size_t fatbins = 0;
  bool has_room_for_more = false;
};

FatbinCount count_fatbins(const Layout& layout, const Sweep& sweep) {
  constexpr std::uint64_t kSmallestFatbin = 80;
  FatbinCount count;
  for (const DataSection& section : layout.sections) {
    if (section.use != SectionUse::kFatbins && section.use != SectionUse::kRelocatableFatbins)
      continue;
    auto fatbin = std::ranges::partition_point(sweep.fatbins, [&](const Fatbin& each) {
      return each.range.offset < section.range.offset;
    });
    for (; fatbin != sweep.fatbins.end() && section.range.holds(fatbin->range.offset); ++fatbin) {
      ++count.fatbins;
      count.has_room_for_more |=
          std::min(fatbin->next_data, section.range.end()) >= fatbin->range.end() + kSmallestFatbin;
    }
  }
  // A linker script may have put them among other data.
  return count.fatbins > 0 ? count : FatbinCount{sweep.fatbins.size(), sweep.fatbins.empty()};
}

}  // namespace

void require_no_lost_modules(const Layout& layout, const Sweep& sweep,
                             const io::ByteSource& source) {
  const DataSection* section = find_first(
      layout.sections, [](const DataSection& each) { return each.use == SectionUse::kWrappers; });
  if (section == nullptr) return;
  const FatbinCount count = count_fatbins(layout, sweep);
  if (!count.has_room_for_more || section->range.size / kWrapperSize <= count.fatbins) return;
  // Microsoft's incremental linker pads both sections, so the records are counted instead of
  // trusting the size.
  const std::string records = source.read(section->range, "section " + section->name);
  std::size_t wrappers = 0;
  for (std::size_t at = 0; at < records.size(); at += 8)
    wrappers += std::string_view(records).substr(at).starts_with(kWrapperMagic) ? 1 : 0;
  if (wrappers > count.fatbins) {
    throw ReadError("corrupt: it registers " + counted(wrappers, "GPU module") + ", and holds " +
                    std::to_string(count.fatbins));
  }
}

}  // namespace kernfit::formats
