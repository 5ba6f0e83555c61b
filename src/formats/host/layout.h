// What the search for GPU code needs to know of a host file, be it ELF or PE.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/bytes.h"
#include "model/stack.h"

namespace kernfit::formats {

enum class SectionUse : std::uint8_t {
  kData,                // may hold fatbins anywhere
  kFatbins,             // .nv_fatbin: nothing but fatbins, back to back
  kRelocatableFatbins,  // __nv_relfatbin: the same, for the inputs of a device link
  kSymbolNames,         // .dynstr: no fatbins, but perhaps the library's version
  kWrappers,            // .nvFatBinSegment: the records by which the runtime finds fatbins
};

struct DataSection {
  std::string name;
  io::Range range;
  std::uint64_t address = 0;
  SectionUse use = SectionUse::kData;
};

struct Layout : Linkage {
  std::vector<DataSection> sections;
};

// PE files cut section names to eight characters, so only those are compared.
inline SectionUse use_of_section(std::string_view name) {
  if (name.starts_with(".nv_fatb")) return SectionUse::kFatbins;
  if (name.starts_with("__nv_rel")) return SectionUse::kRelocatableFatbins;
  if (name.starts_with(".nvFatBi")) return SectionUse::kWrappers;
  if (name == ".dynstr") return SectionUse::kSymbolNames;
  return SectionUse::kData;
}

}  // namespace kernfit::formats
