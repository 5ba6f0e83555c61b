// The layout is not documented. This is what toolkits 8.0 to 13.2 write:
//
//                      ABI version 7                ABI version 8 (sm_100 on; all from CUDA 13)
//   architecture       e_flags, bits 0-7            e_flags, bits 8-15
//   the `a` suffix     e_flags, bit 11              e_flags, bit 3 (12.x); .nv.compat (13.x)
//   toolkit            e_version: 129 for 12.9      a banner in .note.nv.tkinfo
//
// The `f` suffix leaves no trace, and makes no difference to where machine code runs.
#include "formats/cuda/cubin.h"

#include <algorithm>

#include "formats/host/elf.h"
#include "formats/host/elf_format.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::uint16_t kMachineCuda = 190;
constexpr std::uint8_t kFirstNewAbi = 8;

Capability capability_of(const ElfHeader& header) {
  const std::uint32_t shifted =
      header.abi_version >= kFirstNewAbi ? header.flags >> 8 : header.flags;
  return Capability::from_packed(static_cast<int>(shifted & 0xff));
}

// .nv.compat is a list of four-byte records: format, attribute, value. In format 4 the value is
// the length of the bytes that follow.
bool compat_says_specific(std::string_view records) {
  constexpr std::uint8_t kSizedFormat = 4;
  constexpr std::uint8_t kSpecificAttribute = 9;
  for (std::size_t at = 0; at + 4 <= records.size(); at += 4) {
    if (io::u8(records, at) == kSizedFormat) {
      at += io::u16(records, at + 2);
    } else if (io::u8(records, at + 1) == kSpecificAttribute) {
      return io::u8(records, at + 2) != 0;
    }
  }
  return false;
}

bool is_specific(const ElfFile& file) {
  const ElfHeader& header = file.header();
  if (header.abi_version < kFirstNewAbi) return (header.flags & 0x800) != 0;
  return (header.flags & 0x8) != 0 || compat_says_specific(file.section_bytes(".nv.compat"));
}

std::optional<ToolkitVersion> toolkit_of(const ElfHeader& header) {
  if (header.abi_version >= kFirstNewAbi) {
    return capability_of(header).major < 10 ? ToolkitVersion{13, 0} : ToolkitVersion{12, 8};
  }
  // Other assemblers write ELF's usual version 1.
  if (header.version < 30 || header.version > 129) return std::nullopt;
  return ToolkitVersion::from_packed(static_cast<int>(header.version));
}

// A cubin whose tables were overwritten with zeros must not pass for an empty one.
void require_whole_tables(const ElfFile& file, const std::vector<ElfSymbol>& symbols) {
  const std::vector<ElfSection>& sections = file.sections();
  const auto functions = std::ranges::count_if(
      symbols, [](const ElfSymbol& each) { return each.type == elf::kSttFunc && each.defined; });
  const auto bodies = std::ranges::count_if(
      sections, [](const ElfSection& each) { return each.name.starts_with(".text."); });
  if (functions < bodies || std::ranges::count(sections, elf::kShtNull, &ElfSection::type) > 1)
    throw ReadError("corrupt: a cubin has lost part of its tables");
}

}  // namespace

bool looks_like_cubin(std::string_view head) {
  return head.starts_with(kElfMagic) && head.size() >= elf::kEMachine + 2 &&
         io::u16(head, elf::kEMachine) == kMachineCuda;
}

Cubin read_cubin(const io::ByteSource& source) {
  constexpr std::uint8_t kEntryPoint = 0x10;
  constexpr std::uint8_t kRelocatableVariable = 13;
  const ElfFile file(source);
  const ElfHeader& header = file.header();
  Cubin cubin;
  cubin.arch = {capability_of(header),
                is_specific(file) ? ArchSuffix::kSpecific : ArchSuffix::kNone};
  if (header.machine != kMachineCuda || cubin.arch.capability.major == 0 ||
      file.sections().empty()) {
    throw ReadError("corrupt: a cubin's header is not valid");
  }
  // The segment table comes last, so checking it catches a file that is only slightly truncated.
  io::require_within(
      {header.segments_offset, header.segment_count * elf::segment_size(header.wide)},
      source.size(), "the segment table");

  cubin.contents.toolkit = toolkit_in_banner(file.section_bytes(".note.nv.tkinfo"));
  if (!cubin.contents.toolkit) cubin.contents.toolkit = toolkit_of(header);

  std::string names;
  const std::vector<ElfSymbol> symbols = file.symbols(names);
  for (const ElfSymbol& symbol : symbols) {
    // The compiler's own symbols, such as _param and _SREG, are internal.
    if (!symbol.defined || (symbol.other & 3) == elf::kStvInternal) continue;
    if (symbol.type == elf::kSttFunc && (symbol.other & kEntryPoint) != 0) {
      cubin.contents.add_kernel(symbol.name);
    } else if (symbol.type == elf::kSttFunc) {
      cubin.contents.has_code |= header.type == elf::kEtRel && symbol.binding == elf::kStbGlobal;
    } else if (symbol.type == elf::kSttObject || symbol.type == kRelocatableVariable) {
      cubin.contents.add_variable(symbol.name);
    }
  }
  if (!cubin.contents.has_code) require_whole_tables(file, symbols);
  return cubin;
}

std::optional<ToolkitVersion> toolkit_in_cubin_header(std::string_view head) {
  return toolkit_of(ElfHeader::parse(head));
}

}  // namespace kernfit::formats
