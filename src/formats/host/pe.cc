#include "formats/host/pe.h"

#include <algorithm>

#include "base/text.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::string_view kSignature("PE\0\0", 4);
constexpr std::size_t kSignaturePointer = 0x3c;
constexpr std::size_t kCoffHeaderSize = 20;
constexpr std::size_t kSectionHeaderSize = 40;
constexpr std::uint16_t kMachineAmd64 = 0x8664;
constexpr std::uint16_t kMachineArm64 = 0xaa64;

struct PeSection {
  std::string name;
  std::uint64_t relative_address = 0;
  io::Range range;
  bool is_data = false;
};

struct PeHeaders {
  std::uint16_t machine = 0;
  std::uint64_t image_base = 0;
  std::uint64_t long_names = 0;  // the offset of an object's string table
  std::uint32_t imports_address = 0;
  std::vector<PeSection> sections;

  std::optional<std::uint64_t> offset_of(std::uint64_t relative_address) const {
    for (const PeSection& section : sections) {
      if (io::Range{section.relative_address, section.range.size}.holds(relative_address)) {
        return section.range.offset + (relative_address - section.relative_address);
      }
    }
    return std::nullopt;
  }
};

void parse_optional_header(std::string_view bytes, PeHeaders& headers) {
  constexpr std::uint16_t kMagic64 = 0x20b;
  const bool wide = io::u16(bytes, 0) == kMagic64;
  headers.image_base = wide ? io::u64(bytes, 24) : io::u32(bytes, 28);
  const std::size_t directories = wide ? 112 : 96;
  if (io::u32(bytes, directories - 4) > 1)
    headers.imports_address = io::u32(bytes, directories + 8);
}

PeSection parse_section(std::string_view record, bool is_image) {
  constexpr std::uint32_t kInitialisedData = 0x40;
  constexpr std::uint32_t kDiscardable = 0x02000000;
  constexpr std::uint32_t kExecutable = 0x20000000;
  PeSection section;
  section.name = io::text_at(record.substr(0, 8), 0);
  section.relative_address = io::u32(record, 12);
  section.range = {io::u32(record, 20), io::u32(record, 16)};
  if (section.range.offset == 0) section.range.size = 0;  // takes no room in the file
  // An image pads each section on disk; the size in memory is the real one.
  if (is_image && io::u32(record, 8) != 0) {
    section.range.size = std::min<std::uint64_t>(section.range.size, io::u32(record, 8));
  }
  const std::uint32_t flags = io::u32(record, 36);
  section.is_data = (flags & (kInitialisedData | kDiscardable | kExecutable)) == kInitialisedData;
  return section;
}

PeHeaders read_headers(const io::ByteSource& source) {
  constexpr std::uint64_t kSymbolSize = 18;
  const std::string start = source.head(kSignaturePointer + 4);
  const bool is_image = start.starts_with("MZ");
  std::uint64_t offset = is_image ? io::u32(start, kSignaturePointer) + kSignature.size() : 0;
  const std::string coff = source.read({offset, kCoffHeaderSize}, "the PE header");
  offset += kCoffHeaderSize;

  PeHeaders headers;
  headers.machine = io::u16(coff, 0);
  if (io::u32(coff, 8) != 0)
    headers.long_names = io::u32(coff, 8) + kSymbolSize * io::u32(coff, 12);
  const std::uint16_t optional_size = io::u16(coff, 16);
  if (is_image)
    parse_optional_header(source.read({offset, optional_size}, "the PE header"), headers);

  const std::string table = source.read(
      {offset + optional_size, io::u16(coff, 2) * kSectionHeaderSize}, "the section table");
  for (std::size_t at = 0; at < table.size(); at += kSectionHeaderSize) {
    headers.sections.push_back(
        parse_section(std::string_view(table).substr(at, kSectionHeaderSize), is_image));
  }
  return headers;
}

std::vector<std::string> read_imports(const io::ByteSource& source, const PeHeaders& headers) {
  constexpr std::size_t kRecordSize = 20;
  constexpr std::size_t kMostImports = 4096;
  std::vector<std::string> names;
  const auto table = headers.offset_of(headers.imports_address);
  while (headers.imports_address != 0 && table && names.size() < kMostImports) {
    const std::string record =
        source.read({*table + names.size() * kRecordSize, kRecordSize}, "the import table");
    const auto name = headers.offset_of(io::u32(record, 12));
    if (!name) break;
    names.push_back(io::name_at(source, *name));
  }
  return names;
}

}  // namespace

bool looks_like_pe(std::string_view head) {
  if (!head.starts_with("MZ") || head.size() < kSignaturePointer + 4) return false;
  const std::size_t signature = io::u32(head, kSignaturePointer);
  return signature < head.size() && head.substr(signature).starts_with(kSignature);
}

bool looks_like_coff_object(std::string_view head) {
  // An object has no magic number, so this asks for a plausible header and first section name.
  if (head.size() < kCoffHeaderSize + kSectionHeaderSize) return false;
  const char name = head[kCoffHeaderSize];
  return (io::u16(head, 0) == kMachineAmd64 || io::u16(head, 0) == kMachineArm64) &&
         io::u16(head, 2) > 0 && io::u16(head, 16) == 0 && (name == '.' || name == '/');
}

Layout read_pe_layout(const io::ByteSource& source) {
  const PeHeaders headers = read_headers(source);
  Layout layout;
  layout.is_object = source.head(2) != "MZ";
  if (headers.machine == kMachineAmd64) layout.platform = Platform{"windows", "amd64"};
  if (headers.machine == kMachineArm64) layout.platform = Platform{"windows", "arm64"};
  for (const PeSection& section : headers.sections) {
    io::require_within(section.range, source.size(), "section " + section.name);
    if (!section.is_data || section.range.size == 0) continue;
    std::string name = section.name;
    if (name.starts_with('/') && headers.long_names != 0) {
      name = io::name_at(source, headers.long_names + parse_number(name.substr(1)).value_or(0));
    }
    layout.sections.push_back(
        {name, section.range, headers.image_base + section.relative_address, use_of_section(name)});
  }
  layout.needed = read_imports(source, headers);
  return layout;
}

std::vector<io::Range> pe_ranges_to_keep(std::string_view head) {
  if (!looks_like_pe(head)) return {};
  const PeHeaders headers = read_headers(io::MemorySource(head));
  const auto imports = headers.offset_of(headers.imports_address);
  if (!imports) return {};
  return {{*imports, 4 * kMiB}};  // linkers put the names after the table
}

}  // namespace kernfit::formats
