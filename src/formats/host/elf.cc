#include "formats/host/elf.h"

#include <algorithm>

#include "formats/host/elf_format.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::size_t kLargestDynamicTable = 64 * kKiB;

// Reads the fields of a record in order. Addresses and sizes are as wide as the file's class.
class Record {
 public:
  Record(std::string_view bytes, std::uint64_t offset, bool wide)
      : bytes_(bytes), offset_(offset), wide_(wide) {}

  template <class Number>
  Number next() {
    offset_ += sizeof(Number);
    return io::field<Number>(bytes_, offset_ - sizeof(Number));
  }
  std::uint64_t word() { return wide_ ? next<std::uint64_t>() : next<std::uint32_t>(); }

 private:
  std::string_view bytes_;
  std::uint64_t offset_;
  bool wide_;
};

struct Segment {
  std::uint32_t type = 0;
  std::uint64_t address = 0;
  io::Range range;
};

std::vector<Segment> read_segments(const io::ByteSource& source, const ElfHeader& header) {
  const std::size_t stride = elf::segment_size(header.wide);
  if (header.segment_count == 0) return {};
  const std::string table =
      source.read({header.segments_offset, header.segment_count * stride}, "the segment table");
  std::vector<Segment> segments(header.segment_count);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    Record record(table, i * stride, header.wide);
    segments[i].type = record.next<std::uint32_t>();
    if (header.wide) record.next<std::uint32_t>();  // flags
    segments[i].range.offset = record.word();
    segments[i].address = record.word();
    record.word();  // physical address
    segments[i].range.size = record.word();
  }
  return segments;
}

ElfSection parse_section(Record record, std::uint32_t& name_offset) {
  ElfSection section;
  name_offset = record.next<std::uint32_t>();
  section.type = record.next<std::uint32_t>();
  section.flags = record.word();
  section.address = record.word();
  section.range.offset = record.word();
  section.range.size = record.word();
  section.link = record.next<std::uint32_t>();
  return section;
}

bool has_bytes(const ElfSection& section) {
  return section.type == elf::kShtProgbits || section.type == elf::kShtStrtab;
}

std::optional<Platform> platform_of(const ElfHeader& header) {
  if (header.machine == elf::kEmX8664) return Platform{"linux", "amd64"};
  if (header.machine == elf::kEmAarch64) return Platform{"linux", "arm64"};
  if (header.machine == elf::kEmPpc64) return Platform{"linux", "ppc64le"};
  return std::nullopt;
}

bool is_worth_searching(const ElfSection& section) {
  if (!has_bytes(section) || section.range.size == 0) return false;
  if (use_of_section(section.name) != SectionUse::kData) return true;
  const bool loaded_data =
      (section.flags & elf::kShfAlloc) != 0 && (section.flags & elf::kShfExecinstr) == 0;
  return loaded_data && !section.name.starts_with(".eh_frame") &&
         !section.name.starts_with(".gcc_except_table");
}

void read_name(const io::ByteSource& source, std::uint64_t tag, std::uint64_t offset,
               Layout& layout) {
  constexpr std::size_t kLongestSearchPath = 32 * kKiB;
  if (tag == elf::kDtSoname) layout.soname = io::name_at(source, offset);
  if (tag == elf::kDtNeeded) layout.needed.push_back(io::name_at(source, offset));
  if (tag == elf::kDtRpath) layout.rpath = io::name_at(source, offset, kLongestSearchPath);
  if (tag == elf::kDtRunpath) layout.runpath = io::name_at(source, offset, kLongestSearchPath);
}

// The dynamic table is found as the loader finds it, through the segments.
void read_dynamic(const io::ByteSource& source, const std::vector<Segment>& segments, bool wide,
                  Layout& layout) {
  const auto dynamic = std::find_if(segments.begin(), segments.end(),
                                    [](const Segment& s) { return s.type == elf::kPtDynamic; });
  if (dynamic == segments.end()) return;
  const std::string table = source.read(
      {dynamic->range.offset, std::min<std::uint64_t>(dynamic->range.size, kLargestDynamicTable)},
      "the dynamic table");

  std::uint64_t names_address = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> named_entries;
  const std::size_t stride = wide ? 16 : 8;  // two words
  for (std::size_t offset = 0; offset + stride <= table.size(); offset += stride) {
    Record record(table, offset, wide);
    const std::uint64_t tag = record.word();
    const std::uint64_t value = record.word();
    if (tag == elf::kDtNull) break;
    if (tag == elf::kDtStrtab) names_address = value;
    if (tag == elf::kDtFlags1) layout.skips_system_folders = (value & elf::kDf1Nodeflib) != 0;
    if (tag == elf::kDtNeeded || tag == elf::kDtSoname || tag == elf::kDtRpath ||
        tag == elf::kDtRunpath) {
      named_entries.emplace_back(tag, value);
    }
  }
  for (const Segment& segment : segments) {
    if (segment.type != elf::kPtLoad ||
        !io::Range{segment.address, segment.range.size}.holds(names_address)) {
      continue;
    }
    const std::uint64_t names = segment.range.offset + (names_address - segment.address);
    for (const auto& [tag, value] : named_entries) read_name(source, tag, names + value, layout);
    return;
  }
}

// patchelf may move the segment table out of the head, to the tail that is kept anyway.
std::vector<Segment> segments_in_head(std::string_view head) {
  const ElfHeader header = ElfHeader::parse(head);
  const io::Range table{header.segments_offset, header.segment_count * elf::segment_size(true)};
  return table.fits_in(head.size()) ? read_segments(io::MemorySource(head), header)
                                    : std::vector<Segment>();
}

}  // namespace

ElfHeader ElfHeader::parse(std::string_view bytes) {
  const std::uint8_t word_class = io::u8(bytes, elf::kEiClass);
  if (!bytes.starts_with(kElfMagic) ||
      (word_class != elf::kElfclass32 && word_class != elf::kElfclass64) ||
      io::u8(bytes, elf::kEiData) != elf::kElfdata2lsb) {
    throw ReadError("corrupt: the ELF header is not valid");
  }
  ElfHeader header;
  header.wide = word_class == elf::kElfclass64;
  header.abi_version = io::u8(bytes, elf::kEiAbiversion);
  Record record(bytes, elf::kEType, header.wide);
  header.type = record.next<std::uint16_t>();
  header.machine = record.next<std::uint16_t>();
  header.version = record.next<std::uint32_t>();
  record.word();  // entry point
  header.segments_offset = record.word();
  header.sections_offset = record.word();
  header.flags = record.next<std::uint32_t>();
  record.next<std::uint32_t>();  // the sizes of this header and of a segment's
  header.segment_count = record.next<std::uint16_t>();
  record.next<std::uint16_t>();  // the size of a section's header
  header.section_count = record.next<std::uint16_t>();
  header.names_index = record.next<std::uint16_t>();
  return header;
}

ElfFile::ElfFile(const io::ByteSource& source)
    : source_(source), header_(ElfHeader::parse(source.head(kElfHeaderSize))) {
  if (header_.sections_offset == 0) return;
  const std::size_t stride = elf::section_size(header_.wide);

  // Numbers that overflow the header's 16 bits stand in the first section's record.
  std::uint32_t unused = 0;
  const std::string first_record =
      source.read({header_.sections_offset, stride}, "the section table");
  const ElfSection first = parse_section({first_record, 0, header_.wide}, unused);
  const std::uint64_t count = header_.section_count != 0 ? header_.section_count : first.range.size;
  const std::uint32_t names_index =
      header_.names_index != elf::kShnXindex ? header_.names_index : first.link;
  constexpr std::uint64_t kMostSections = 250'000;
  if (count > kMostSections) throw TooLarge("it claims over 250,000 sections");
  if (names_index >= count) throw ReadError("corrupt: the section names are missing");

  const std::string table =
      source.read({header_.sections_offset, count * stride}, "the section table");
  const ElfSection names_section =
      parse_section({table, names_index * stride, header_.wide}, unused);
  if (names_section.type != elf::kShtStrtab)
    throw ReadError("corrupt: the section names are missing");
  const std::string names = source.read(names_section.range, "the table of section names");
  sections_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    // The long names are those of C++ functions, and nothing here needs them whole.
    constexpr std::size_t kLongestName = 64;
    std::uint32_t name_offset = 0;
    ElfSection section = parse_section({table, i * stride, header_.wide}, name_offset);
    section.name = io::text_at(names, name_offset, kLongestName);
    if (has_bytes(section) && !section.range.fits_in(source.size())) {
      io::require_within(section.range, source.size(), "section " + section.name);
    }
    sections_.push_back(std::move(section));
  }
}

std::string ElfFile::section_bytes(std::string_view name) const {
  for (const ElfSection& section : sections_) {
    if (section.name == name && section.type != elf::kShtNobits)
      return source_.read(section.range, name);
  }
  return {};
}

std::string ElfFile::note(std::string_view section) const {
  const std::string bytes = section_bytes(section);
  if (bytes.empty()) return {};
  const std::uint64_t padded_owner = (std::uint64_t{io::u32(bytes, 0)} + 3) / 4 * 4;
  constexpr std::uint64_t kNoteHeaderSize = 12;
  const std::uint64_t start = kNoteHeaderSize + padded_owner;
  return start < bytes.size() ? bytes.substr(start, io::u32(bytes, 4)) : "";
}

std::vector<ElfSymbol> ElfFile::symbols(std::string& names) const {
  const auto section = std::find_if(sections_.begin(), sections_.end(),
                                    [](const ElfSection& s) { return s.type == elf::kShtSymtab; });
  if (section == sections_.end()) return {};
  if (section->link >= sections_.size()) throw ReadError("corrupt: the symbol names are missing");
  const std::string table = source_.read(section->range, "the symbol table");
  names = source_.read(sections_[section->link].range, "the table of symbol names");

  const std::size_t stride = header_.wide ? sizeof(elf::Sym64) : 16;
  const std::size_t info = header_.wide ? offsetof(elf::Sym64, st_info) : 12;
  std::vector<ElfSymbol> symbols;
  std::size_t name_bytes = 0;
  for (std::size_t offset = 0; offset + stride <= table.size(); offset += stride) {
    ElfSymbol symbol;
    symbol.type = io::u8(table, offset + info) & 0xf;
    if (symbol.type == elf::kSttSection || symbol.type == elf::kSttNotype) continue;
    symbol.name = io::text_at(names, io::u32(table, offset));
    // Overlapping names could take far more memory than the file does. Real ones overlap little.
    if ((name_bytes += symbol.name.size()) > 4 * (names.size() + table.size()))
      throw TooLarge("its symbols' names are too long");
    symbol.binding = io::u8(table, offset + info) >> 4;
    symbol.other = io::u8(table, offset + info + 1);
    symbol.defined = io::u16(table, offset + info + 2) != elf::kShnUndef;
    symbols.push_back(symbol);
  }
  return symbols;
}

Layout read_elf_layout(const io::ByteSource& source) {
  const ElfFile file(source);
  const std::vector<Segment> segments = read_segments(source, file.header());
  Layout layout;
  layout.platform = platform_of(file.header());
  layout.is_object = file.header().type == elf::kEtRel;
  for (const ElfSection& section : file.sections()) {
    if (!is_worth_searching(section)) continue;
    layout.sections.push_back(
        {section.name, section.range, section.address, use_of_section(section.name)});
  }
  // A separate debug file keeps the segment table of the program, but not the program.
  const bool only_debug_info = std::any_of(
      file.sections().begin(), file.sections().end(),
      [](const ElfSection& s) { return s.name == ".text" && s.type == elf::kShtNobits; });
  if (only_debug_info) return layout;

  for (const Segment& segment : segments) {
    if (segment.type != elf::kPtLoad || segment.range.size == 0) continue;
    io::require_within(segment.range, source.size(), "a segment");
    if (file.sections().empty()) {
      layout.sections.push_back({"", segment.range, segment.address, SectionUse::kData});
    }
  }
  read_dynamic(source, segments, file.header().wide, layout);
  // A few libraries, such as libc, can be run too.
  layout.is_program = layout.soname.empty() &&
                      std::any_of(segments.begin(), segments.end(),
                                  [](const Segment& s) { return s.type == elf::kPtInterp; });
  return layout;
}

std::vector<io::Range> elf_ranges_to_keep(std::string_view head) {
  const ElfHeader header = ElfHeader::parse(head);
  // Linkers put the section names just before the section table.
  constexpr std::uint64_t kAround = 256 * kKiB;
  std::vector<io::Range> ranges = {
      {header.sections_offset - std::min(header.sections_offset, kAround), 2 * kAround}};
  for (const Segment& segment : segments_in_head(head)) {
    if (segment.type != elf::kPtDynamic) continue;
    ranges.push_back({segment.range.offset, kLargestDynamicTable});
    break;
  }
  return ranges;
}

std::uint64_t end_of_elf_segments(std::string_view head) {
  std::uint64_t end = 0;
  for (const Segment& segment : segments_in_head(head)) end = std::max(end, segment.range.end());
  return end;
}

}  // namespace kernfit::formats
