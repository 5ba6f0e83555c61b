// The ELF container, which host files and cubins share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/host/layout.h"
#include "io/bytes.h"

namespace kernfit::formats {

inline constexpr std::string_view kElfMagic = "\177ELF";
inline constexpr std::size_t kElfHeaderSize = 64;

struct ElfHeader {
  bool wide = true;  // 64-bit
  std::uint8_t abi_version = 0;
  std::uint16_t type = 0;
  std::uint16_t machine = 0;
  std::uint32_t version = 0;
  std::uint32_t flags = 0;
  std::uint64_t segments_offset = 0;
  std::uint64_t sections_offset = 0;
  std::uint16_t segment_count = 0;
  std::uint16_t section_count = 0;
  std::uint16_t names_index = 0;

  static ElfHeader parse(std::string_view bytes);
};

struct ElfSection {
  std::string name;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  io::Range range;
};

struct ElfSymbol {
  std::string_view name;
  std::uint8_t type = 0;
  std::uint8_t binding = 0;
  std::uint8_t other = 0;
  bool defined = false;
};

class ElfFile {
 public:
  // Reads the header and the section table, and checks that every section lies within the file.
  explicit ElfFile(const io::ByteSource& source);

  const ElfHeader& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }

  // The bytes of the named section; empty if there is none.
  std::string section_bytes(std::string_view name) const;
  // The payload of the first note in the named section; empty if there is none.
  std::string note(std::string_view section) const;
  // The symbol table. The names point into `names`.
  std::vector<ElfSymbol> symbols(std::string& names) const;

 private:
  const io::ByteSource& source_;
  ElfHeader header_;
  std::vector<ElfSection> sections_;
};

Layout read_elf_layout(const io::ByteSource& source);

// What read_elf_layout will need from the middle of a file that starts with `head`.
std::vector<io::Range> elf_ranges_to_keep(std::string_view head);
// Zero if the head does not hold the segment table.
std::uint64_t end_of_elf_segments(std::string_view head);

}  // namespace kernfit::formats
