#include "formats/host/symbols.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <map>

#include "base/text.h"
#include "formats/host/elf.h"
#include "formats/host/elf_format.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::uint16_t kHiddenVersion = 0x8000;
constexpr std::size_t kMostVersions = 4096;
constexpr std::size_t kLongestVersion = 256;
// A symbol that is defined without a version satisfies a request for any version.
constexpr std::string_view kAnyVersion = "*";

std::uint64_t key_of(std::uint64_t name_hash, std::string_view version) {
  return name_hash * 31 + std::hash<std::string_view>()(version);
}

struct Version {
  std::string_view name;
  std::string_view library;
};

using Versions = std::map<std::uint16_t, Version>;

void read_defined_versions(std::string_view table, std::string_view names, Versions& versions) {
  for (std::size_t at = 0, seen = 0; at < table.size() && seen < kMostVersions; ++seen) {
    const auto record = io::field<elf::Verdef>(table, at);
    if ((record.vd_flags & elf::kVerFlgBase) == 0) {
      versions[record.vd_ndx] = {
          io::text_at(names, io::u32(table, at + record.vd_aux), kLongestVersion), {}};
    }
    if (record.vd_next == 0) break;
    at += record.vd_next;
  }
}

template <class Visit>
void for_each_need(std::string_view table, Visit visit) {
  for (std::size_t at = 0, seen = 0; at < table.size() && seen < kMostVersions; ++seen) {
    const auto record = io::field<elf::Verneed>(table, at);
    std::size_t item_at = at + record.vn_aux;
    for (int i = 0; i < record.vn_cnt && seen < kMostVersions; ++i, ++seen) {
      const auto item = io::field<elf::Vernaux>(table, item_at);
      visit(record, item);
      item_at += item.vna_next;
    }
    if (record.vn_next == 0) break;
    at += record.vn_next;
  }
}

void read_needed_versions(std::string_view table, std::string_view names, Versions& versions) {
  for_each_need(table, [&](const elf::Verneed& record, const elf::Vernaux& item) {
    versions[item.vna_other] = {io::text_at(names, item.vna_name, kLongestVersion),
                                io::text_at(names, record.vn_file, kLongestVersion)};
  });
}

const ElfSection* section_of_type(const ElfFile& file, std::uint32_t type) {
  return find_first(file.sections(), [&](const ElfSection& each) { return each.type == type; });
}

}  // namespace

std::optional<SystemNeeds> SystemNeeds::read(const io::ByteSource& source) {
  if (source.head(kElfMagic.size()) != kElfMagic) return std::nullopt;
  const ElfFile file(source);
  const std::string loader = file.section_bytes(".interp");
  SystemNeeds needs{loader.substr(0, loader.find('\0')), {}};
  const ElfSection* section = section_of_type(file, elf::kShtGnuVerneed);
  if (section == nullptr || section->link >= file.sections().size() ||
      section->range.size > io::kLargestTable)
    return needs;
  // The table of names can take megabytes, so only the few that are needed are read.
  const std::string table = source.read(section->range, "the table of needed versions");
  const io::Range names = file.sections()[section->link].range;
  const auto name_at = [&](std::uint64_t at) {
    if (at >= names.size) return std::string();
    const std::string bytes = source.read(
        {names.offset + at, std::min<std::uint64_t>(kLongestVersion, names.size - at)}, "a name");
    return bytes.substr(0, bytes.find('\0'));
  };
  for_each_need(table, [&](const elf::Verneed& record, const elf::Vernaux& item) {
    if ((item.vna_flags & elf::kVerFlgWeak) == 0)
      needs.versions.emplace(name_at(record.vn_file), name_at(item.vna_name));
  });
  return needs;
}

SystemNeeds Symbols::needs() const {
  SystemNeeds needs;
  for (const Import& each : imports_) {
    if (!each.version.empty()) needs.versions.emplace(each.library, each.version);
  }
  return needs;
}

std::optional<Symbols> Symbols::read(const io::ByteSource& source) {
  if (source.head(kElfMagic.size()) != kElfMagic) return std::nullopt;
  const ElfFile file(source);
  const ElfSection* section = section_of_type(file, elf::kShtDynsym);
  if (!file.header().wide || section == nullptr || section->link >= file.sections().size()) {
    return std::nullopt;
  }
  const io::Range names_range = file.sections()[section->link].range;
  if (std::max(section->range.size, names_range.size) > io::kLargestTable) return std::nullopt;
  const auto bytes_of = [&](std::uint32_t type) {
    const ElfSection* found = section_of_type(file, type);
    if (found == nullptr || found->range.size > io::kLargestTable) return std::string();
    return source.read(found->range, "the table of dynamic symbols");
  };
  const std::string names = source.read(names_range, "the table of symbol names");
  const std::string table = bytes_of(elf::kShtDynsym);
  const std::string indices = bytes_of(elf::kShtGnuVersym);

  Symbols symbols;
  Versions versions;
  read_defined_versions(bytes_of(elf::kShtGnuVerdef), names, versions);
  for (const auto& [index, version] : versions) symbols.versions_.emplace(version.name);
  read_needed_versions(bytes_of(elf::kShtGnuVerneed), names, versions);

  std::size_t name_bytes = 0;
  for (std::size_t i = 1; i < table.size() / sizeof(elf::Sym64); ++i) {
    const auto symbol = io::field<elf::Sym64>(table, i * sizeof(elf::Sym64));
    const std::string_view name = io::text_at(names, symbol.st_name);
    const std::uint16_t index =
        indices.empty() ? std::uint16_t{elf::kVerNdxGlobal} : io::u16(indices, 2 * i);
    const auto found = versions.find(index & ~kHiddenVersion);
    const Version version = found == versions.end() ? Version{} : found->second;
    // Overlapping names could take far more memory than the file does. Real ones overlap little.
    name_bytes += name.size() + version.name.size() + version.library.size();
    if (name_bytes > 4 * io::kLargestTable) throw TooLarge("its symbols' names are too long");

    if (symbol.st_shndx != elf::kShnUndef) {
      const std::uint64_t hash = std::hash<std::string_view>()(name);
      symbols.exports_.push_back(key_of(hash, version.name.empty() ? kAnyVersion : version.name));
      if (!version.name.empty()) symbols.exports_.push_back(key_of(hash, ""));
    } else if (symbol.st_info >> 4 == elf::kStbGlobal) {
      symbols.imports_.push_back(
          {std::string(name), std::string(version.name), std::string(version.library)});
    }
  }
  boost::sort::pdqsort_branchless(symbols.exports_.begin(), symbols.exports_.end());
  return symbols;
}

std::uint64_t Symbols::bytes() const {
  std::uint64_t total = exports_.size() * sizeof(std::uint64_t);
  for (const Import& each : imports_)
    total += sizeof each + each.name.size() + each.version.size() + each.library.size();
  for (const std::string& version : versions_) total += sizeof(std::string) + version.size();
  return total;
}

bool Symbols::defines(const Import& wanted) const {
  const std::uint64_t hash = std::hash<std::string_view>()(wanted.name);
  const auto has = [&](std::string_view version) {
    return std::binary_search(exports_.begin(), exports_.end(), key_of(hash, version));
  };
  // A library that has versions must have the one that is asked for.
  const bool version_is_no_bar =
      wanted.version.empty() || versions_.empty() || versions_.contains(wanted.version);
  return has(wanted.version) || (version_is_no_bar && has(kAnyVersion));
}

}  // namespace kernfit::formats
