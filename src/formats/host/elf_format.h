// The numbers and records of the ELF specification that kernfit reads. Only Unix has <elf.h>.
// Each name is the specification's, in this project's spelling: SHT_NOBITS is kShtNobits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernfit::formats::elf {

// Offsets in the file's header, and the values found there.
enum : std::uint8_t { kEiClass = 4, kEiData = 5, kEiAbiversion = 8, kEType = 16, kEMachine = 18 };
enum : std::uint8_t { kElfclass32 = 1, kElfclass64 = 2, kElfdata2lsb = 1, kElfdata2msb = 2 };
enum : std::uint16_t { kEtRel = 1, kEtCore = 4, kEmPpc64 = 21, kEmX8664 = 62, kEmAarch64 = 183 };

// Sections.
enum : std::uint32_t {
  kShtNull = 0,
  kShtProgbits = 1,
  kShtSymtab = 2,
  kShtStrtab = 3,
  kShtNobits = 8,
  kShtDynsym = 11,
  kShtGnuVerdef = 0x6ffffffd,
  kShtGnuVerneed = 0x6ffffffe,
  kShtGnuVersym = 0x6fffffff,
};
enum : std::uint16_t { kShfAlloc = 2, kShfExecinstr = 4, kShnUndef = 0, kShnXindex = 0xffff };

// Segments, and the dynamic table.
enum : std::uint32_t { kPtLoad = 1, kPtDynamic = 2, kPtInterp = 3 };
enum : std::uint32_t {
  kDtNull = 0,
  kDtNeeded = 1,
  kDtStrtab = 5,
  kDtSoname = 14,
  kDtRpath = 15,
  kDtRunpath = 29,
  kDtFlags1 = 0x6ffffffb,
  kDf1Nodeflib = 0x800,
};

// Symbols, and their versions.
enum : std::uint8_t { kSttNotype = 0, kSttObject = 1, kSttFunc = 2, kSttSection = 3 };
enum : std::uint8_t { kStbGlobal = 1, kStvInternal = 1, kVerNdxGlobal = 1, kVerFlgBase = 1 };
enum : std::uint8_t { kVerFlgWeak = 2 };

// The sizes of records. `wide` is true for a 64-bit file.
constexpr std::size_t segment_size(bool wide) {
  return wide ? 56 : 32;
}
constexpr std::size_t section_size(bool wide) {
  return wide ? 64 : 40;
}

struct Sym64 {
  std::uint32_t st_name;
  std::uint8_t st_info, st_other;
  std::uint16_t st_shndx;
  std::uint64_t st_value, st_size;
};

struct Verdef {
  std::uint16_t vd_version, vd_flags, vd_ndx, vd_cnt;
  std::uint32_t vd_hash, vd_aux, vd_next;
};

struct Verneed {
  std::uint16_t vn_version, vn_cnt;
  std::uint32_t vn_file, vn_aux, vn_next;
};

struct Vernaux {
  std::uint32_t vna_hash;
  std::uint16_t vna_flags, vna_other;
  std::uint32_t vna_name, vna_next;
};

}  // namespace kernfit::formats::elf
