#include "formats/binary.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>

#include "formats/cuda/cubin.h"
#include "formats/cuda/lost_modules.h"
#include "formats/cuda/module_groups.h"
#include "formats/cuda/ptx.h"
#include "formats/cuda/sign_search.h"
#include "formats/host/archive.h"
#include "formats/host/elf.h"
#include "formats/host/elf_format.h"
#include "formats/host/pe.h"
#include "formats/host/table_spotter.h"
#include "io/fields.h"
#include "os/parallel.h"

namespace kernfit::formats {
namespace {

// Enough for a licence in a comment before PTX's first directive.
constexpr std::size_t kHeadSize = 16 * kKiB;

std::optional<Format> recognise(std::string_view head) {
  if (looks_like_cubin(head)) return Format::kCubin;
  if (head.starts_with(kElfMagic)) {
    // No big-endian machine has CUDA, and a core dump is not a program.
    const bool irrelevant =
        head.size() >= kElfHeaderSize &&
        (head[elf::kEiData] == elf::kElfdata2msb || io::u16(head, elf::kEType) == elf::kEtCore);
    return irrelevant ? std::nullopt : std::optional(Format::kElf);
  }
  if (head.starts_with(kFatbinMagic)) return Format::kFatbin;
  if (looks_like_archive(head)) return Format::kArchive;
  if (looks_like_pe(head) || looks_like_coff_object(head)) return Format::kPe;
  if (looks_like_ptx(head)) return Format::kPtx;
  return std::nullopt;
}

// An archive's member of unknown format, such as LLVM bitcode, is searched from end to end.
Layout read_layout(std::optional<Format> format, const io::ByteSource& source) {
  Layout layout;
  if (format == Format::kElf) {
    layout = read_elf_layout(source);
  } else if (format == Format::kPe) {
    layout = read_pe_layout(source);
  } else {
    const SectionUse use = format == Format::kFatbin ? SectionUse::kFatbins : SectionUse::kData;
    layout.sections.push_back({"", {0, source.size()}, 0, use});
  }
  std::stable_sort(layout.sections.begin(), layout.sections.end(),
                   [](const auto& a, const auto& b) { return a.range.offset < b.range.offset; });
  for (std::size_t i = 1; i < layout.sections.size(); ++i) {
    if (layout.sections[i].range.offset < layout.sections[i - 1].range.end()) {
      throw ReadError("corrupt: section " + layout.sections[i].name + " overlaps another");
    }
  }
  return layout;
}

struct Stretch {
  io::Range range;
  SectionUse use = SectionUse::kData;
};

// Large data sections are split so that several cores can search them. A section of fatbins stays
// whole, because each header there gives the place of the next.
std::vector<Stretch> stretches_to_sweep(const Layout& layout, bool seeks_markers) {
  constexpr std::uint64_t kStretch = 8 * kMiB;
  constexpr std::uint64_t kMostData = 64 * kGiB;
  std::vector<Stretch> stretches;
  for (const DataSection& section : layout.sections) {
    if (section.range.end() > kMostData) throw TooLarge("it has over 64 GiB of data");
    if (section.use == SectionUse::kSymbolNames && !seeks_markers) continue;
    const std::uint64_t step = section.use == SectionUse::kData ? kStretch : section.range.size;
    for (std::uint64_t done = 0; done < section.range.size; done += step) {
      stretches.push_back(
          {{section.range.offset + done, std::min(step, section.range.size - done)}, section.use});
    }
  }
  return stretches;
}

// A stretch may start inside a fatbin that the previous one found. Whatever it found within that
// fatbin is dropped.
void append(Sweep& whole, Sweep part) {
  const std::uint64_t covered = whole.fatbins.empty() ? 0 : whole.fatbins.back().range.end();
  for (Fatbin& fatbin : part.fatbins) {
    if (fatbin.range.offset >= covered) whole.fatbins.push_back(std::move(fatbin));
  }
  for (FatbinDamage& damage : part.damage) {
    if (damage.offset >= covered) whole.damage.push_back(std::move(damage));
  }
  std::move(part.marks.begin(), part.marks.end(), std::back_inserter(whole.marks));
}

class Scanner {
 public:
  explicit Scanner(const ScanOptions& options)
      : options_(options),
        markers_(options.markers.begin(), options.markers.end()),
        sampler_(options.depth) {}

  void scan_archive(const io::ByteSource& source) {
    io::SourceWindow window(source);
    for_each_member(window, [&](io::Range range) {
      grouper_.start_member(range.offset);
      const io::SliceSource member(source, range);
      scan(recognise(member.head(kHeadSize)), member);
    });
  }

  void scan_archive(io::StreamWindow& window) {
    for_each_member(window, [&](io::Range range) {
      grouper_.start_member(range.offset);
      io::WindowStream stream(window, range);
      io::StreamWindow member(stream);
      scan(recognise(member.view(0, kHeadSize).substr(0, kHeadSize)), member);
    });
    window.finish();
  }

  void scan(std::optional<Format> format, const io::ByteSource& source) {
    if (format == Format::kCubin) return add_cubin(source);
    if (format == Format::kPtx) {
      io::SourceWindow window(source);
      return add_ptx(window);
    }
    const Layout layout = read_layout(format, source);
    std::vector<SignAt> signs;
    const Sweep sweep = sweep_sections(source, layout, signs);
    const auto fetch = [&](const FatbinEntry& entry) {
      std::string bytes(sampler_.bytes_to_fetch(entry), '\0');
      source.fill(entry.payload.offset, bytes);
      return bytes;
    };
    add_file(layout, sweep,
             [&](std::size_t index) { return sampler_.sample(sweep.fatbins[index], fetch); });
    require_no_lost_modules(layout, sweep, source);
    add_signs(signs, layout, sweep, scan_.binary.indirect);
  }

  // A stream's section table comes last, so every byte is searched first, and the results are
  // assigned to sections afterwards.
  void scan(std::optional<Format> format, io::StreamWindow& window) {
    if (format == Format::kPtx) return add_ptx(window);
    keep_tables(format, window);
    if (format == Format::kCubin) return add_cubin(window.finish());

    constexpr std::size_t kMostHeld = 32 * kMiB;
    std::map<std::uint64_t, std::string> held;
    std::size_t held_bytes = 0;
    std::vector<ModuleContents> contents;
    TableSpotter spotter(
        window, window.view(0, kHeadSize).substr(0, format == Format::kElf ? kHeadSize : 0),
        options_.stream_margin);
    SignWindow searched(spotter, {0, window.size()}, options_.seeks_indirect_use);
    std::uint64_t in_fatbins = 0;
    SweepOptions sweep_options{markers_, nullptr, nullptr};
    sweep_options.markers.push_back(kLinkedWrapperMarker);
    sweep_options.on_entry = [&](const FatbinEntry& entry) {
      if (held_bytes > kMostHeld) return;
      const std::size_t wanted = sampler_.bytes_to_fetch(entry);
      window.append_to(held[entry.payload.offset], {entry.payload.offset, wanted});
      held_bytes += wanted;
    };
    sweep_options.on_fatbin = [&](const Fatbin& fatbin) {
      contents.push_back(sampler_.sample(
          fatbin, [&](const FatbinEntry& entry) { return std::move(held[entry.payload.offset]); }));
      held.clear();
      held_bytes = 0;
      if ((in_fatbins += fatbin.range.size) >= kPlentyOfFatbins) searched.stop();
    };
    const Sweep sweep = sweep_for_fatbins(searched, {0, window.size()}, sweep_options);
    const std::vector<SignAt> signs = searched.finish();
    const io::ByteSource& kept = window.finish();
    const Layout layout = read_layout(format, kept);
    add_file(layout, sweep, [&](std::size_t index) { return std::move(contents[index]); });
    require_no_lost_modules(layout, sweep, kept);
    add_signs(signs, layout, sweep, scan_.binary.indirect);
  }

  Scan finish(Format format) {
    scan_.binary.format = format;
    scan_.binary.modules = grouper_.take();
    // In a file with kernels, only signs of further GPU code matter, as that may be for other GPUs.
    if (scan_.binary.has_code())
      std::erase_if(scan_.binary.indirect.signs, [](GpuSign sign) { return !is_code(sign); });
    // The runtime that nvcc links into every program mentions the driver, so that is no sign here.
    if (!scan_.binary.modules.empty()) scan_.binary.indirect.signs.erase(GpuSign::kDriver);
    return std::move(scan_);
  }

 private:
  void keep_tables(std::optional<Format> format, io::StreamWindow& window) const {
    const std::string head(window.view(0, kHeadSize).substr(0, kHeadSize));
    const std::uint64_t margin = options_.stream_margin;
    window.keep({0, margin});
    window.keep({std::max(margin, window.size() - std::min(margin, window.size())), margin});
    if (window.size() <= 2 * margin || (format != Format::kElf && format != Format::kPe)) return;
    for (const io::Range range :
         format == Format::kElf ? elf_ranges_to_keep(head) : pe_ranges_to_keep(head)) {
      window.keep(range);
    }
  }

  Sweep sweep_sections(const io::ByteSource& source, const Layout& layout,
                       std::vector<SignAt>& signs) const {
    const std::vector<Stretch> stretches = stretches_to_sweep(layout, !markers_.empty());
    std::vector<Sweep> parts(stretches.size());
    std::vector<std::vector<SignAt>> signs_of_parts(stretches.size());
    const bool seeks_signs = options_.seeks_indirect_use && !has_plenty_of_fatbins(layout);
    std::atomic<std::size_t> images = 0;
    const auto sweep_stretch = [&](std::size_t index) {
      require_sane_image_count(images);
      SweepOptions sweep_options{markers_, nullptr, nullptr};
      if (stretches[index].use == SectionUse::kWrappers)
        sweep_options.markers.push_back(kLinkedWrapperMarker);
      sweep_options.on_fatbin = [&](const Fatbin& fatbin) {
        require_sane_image_count(images += 1 + fatbin.entries.size());
      };
      io::SourceWindow window(source);
      const auto& [range, use] = stretches[index];
      SignWindow searched(window, range, seeks_signs && use == SectionUse::kData);
      parts[index] = sweep_for_fatbins(searched, range, sweep_options);
      signs_of_parts[index] = searched.finish();
      images +=
          parts[index].damage.size() + parts[index].marks.size() + signs_of_parts[index].size();
    };
    // Starting a thread takes longer than searching a small file.
    if (source.size() > 4 * kMiB) {
      os::parallel_for(stretches.size(), sweep_stretch);
    } else {
      for (std::size_t index = 0; index < stretches.size(); ++index) sweep_stretch(index);
    }
    for (const std::vector<SignAt>& part : signs_of_parts)
      signs.insert(signs.end(), part.begin(), part.end());
    Sweep whole;
    for (Sweep& part : parts) append(whole, std::move(part));
    return whole;
  }

  void add_file(const Layout& layout, const Sweep& sweep,
                const std::function<ModuleContents(std::size_t)>& contents_of) {
    grouper_.add_file(layout, sweep, contents_of);
    // An archive's member of unknown format has no platform.
    const std::optional<Platform> so_far = scan_.binary.platform;
    static_cast<Linkage&>(scan_.binary) = static_cast<const Linkage&>(layout);
    if (!layout.platform) scan_.binary.platform = so_far;
    for (const Mark& mark : sweep.marks) {
      for (const std::string& marker : options_.markers) {
        if (mark.bytes.starts_with(marker))
          scan_.marks[marker].emplace(io::text_at(mark.bytes, marker.size()));
      }
    }
  }

  void add_cubin(const io::ByteSource& source) {
    Cubin cubin = read_cubin(source);
    add_bare_image({ImageKind::kCubin, cubin.arch, Compression::kNone, {}}, source.size(),
                   std::move(cubin.contents));
  }

  void add_ptx(io::Window& window) {
    Ptx ptx = read_ptx(window);
    add_bare_image({ImageKind::kPtx, ptx.arch, Compression::kNone, ptx.version}, window.size(),
                   std::move(ptx.contents));
  }

  void add_bare_image(const CodeImage& image, std::uint64_t size, ImageContents image_contents) {
    ModuleContents contents;
    contents.add(image, std::move(image_contents));
    contents.kernels_complete = true;
    grouper_.add("", ModuleRole::kEmbedded, {{0, size}, {{image, {0, size}, size}}}, contents);
  }

  const ScanOptions& options_;
  std::vector<std::string_view> markers_;
  Sampler sampler_;
  ModuleGrouper grouper_;
  Scan scan_;
};

template <class Input>
std::optional<Scan> scan_input(std::string_view head, Input& input, const ScanOptions& options) {
  const std::optional<Format> format = recognise(head);
  if (!format) return std::nullopt;
  Scanner scanner(options);
  if (format == Format::kArchive) {
    scanner.scan_archive(input);
  } else {
    scanner.scan(format, input);
  }
  return scanner.finish(*format);
}

}  // namespace

std::optional<Scan> scan_binary(const io::ByteSource& source, const ScanOptions& options) {
  return scan_input(source.head(kHeadSize), source, options);
}

std::optional<Linkage> read_linkage(const io::ByteSource& source) {
  const std::optional<Format> format = recognise(source.head(kHeadSize));
  if (format != Format::kElf && format != Format::kPe) return std::nullopt;
  const Layout layout = read_layout(format, source);
  return static_cast<const Linkage&>(layout);
}

std::optional<Scan> scan_binary(io::ByteStream& stream, const ScanOptions& options) {
  io::StreamWindow window(stream);
  return scan_binary(window, options);
}

std::optional<Scan> scan_binary(io::StreamWindow& window, const ScanOptions& options) {
  return scan_input(window.view(0, kHeadSize).substr(0, kHeadSize), window, options);
}

}  // namespace kernfit::formats
