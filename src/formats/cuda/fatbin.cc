#include "formats/cuda/fatbin.h"

#include <algorithm>

#include "base/text.h"
#include "formats/byte_search.h"
#include "formats/cuda/ptx.h"
#include "formats/cuda/unpack.h"
#include "formats/host/elf.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::size_t kHeaderSize = 16;
constexpr std::size_t kShortestEntryHeader = 48;
constexpr std::size_t kEntryHeaderSize = 64;
constexpr std::size_t kMarkSize = 64;
constexpr std::size_t kMostMarks = 4096;

constexpr std::uint64_t kFlagDebug = 0x2;
constexpr std::uint64_t kFlagLz4 = 0x2000;
constexpr std::uint64_t kFlagZstd = 0x8000;
constexpr std::uint64_t kFlagSpecific = 0x100000;
constexpr std::uint64_t kFlagFamily = 0x200000;

ImageKind kind_of(std::uint16_t code) {
  switch (code) {
    case 1:
      return ImageKind::kPtx;
    case 2:
      return ImageKind::kCubin;
    case 8:
      return ImageKind::kLto;
    default:
      return ImageKind::kOther;
  }
}

Compression compression_of(std::uint64_t flags, std::uint32_t compressed_size) {
  if ((flags & kFlagZstd) != 0) return Compression::kZstd;
  if ((flags & kFlagLz4) != 0) return Compression::kLz4;
  return compressed_size != 0 ? Compression::kOther : Compression::kNone;
}

// `header` is the entry's whole header, or its first 64 bytes.
FatbinEntry parse_entry(std::string_view header, io::Range padded_payload) {
  constexpr std::uint32_t kLargestArch = 9999;
  const std::uint64_t flags = io::u64(header, 40);
  const bool has_long_header = header.size() >= kEntryHeaderSize;
  const std::uint32_t compressed_size = io::u32(header, 16);

  FatbinEntry entry;
  CodeImage& image = entry.image;
  image.kind = kind_of(io::u16(header, 0));
  image.arch.capability =
      Capability::from_packed(static_cast<int>(std::min(io::u32(header, 28), kLargestArch)));
  if ((flags & kFlagFamily) != 0) image.arch.suffix = ArchSuffix::kFamily;
  if ((flags & kFlagSpecific) != 0) image.arch.suffix = ArchSuffix::kSpecific;
  image.compression = compression_of(flags, compressed_size);
  if (image.kind == ImageKind::kPtx) image.ptx = {io::u16(header, 26), io::u16(header, 24)};

  const bool compressed = image.compression != Compression::kNone;
  entry.payload = {padded_payload.offset, compressed ? compressed_size : padded_payload.size};
  entry.unpacked_size = compressed && has_long_header ? io::u64(header, 56) : entry.payload.size;
  entry.has_debug_info = (flags & kFlagDebug) != 0;
  const bool obfuscated = has_long_header && io::u64(header, 48) != 0;
  entry.can_be_opened = (image.kind == ImageKind::kCubin || image.kind == ImageKind::kPtx) &&
                        image.compression != Compression::kOther && !obfuscated;
  return entry;
}

bool is_plausible(const FatbinEntry& entry, std::uint64_t padded_size) {
  if (entry.image.kind == ImageKind::kOther) return true;
  const int arch = entry.image.arch.capability.packed();
  return arch >= 10 && arch <= 999 && entry.payload.size > 0 && entry.payload.size <= padded_size;
}

// Whether the payload starts with the magic number that its entry implies. Those bytes are read
// along with the header, so the check costs nothing.
bool starts_as_promised(const FatbinEntry& entry, std::string_view payload) {
  if (!entry.can_be_opened) return true;
  if (entry.image.compression == Compression::kZstd) return payload.starts_with("\x28\xb5\x2f\xfd");
  const bool plain_cubin =
      entry.image.kind == ImageKind::kCubin && entry.image.compression == Compression::kNone;
  return !plain_cubin || payload.starts_with(kElfMagic);
}

// nvcc flags PTX for sm_90a or sm_100f in its header. A build that calls fatbinary itself may not:
// TensorFlow 2.20 says compute_90 over ".target sm_90a". The compiler goes by the text, and
// refuses it for any other GPU. Suffixes begin with sm_90a.
bool may_hide_suffix(const FatbinEntry& entry) {
  constexpr Capability kFirstWithSuffix{9, 0};
  const Arch& arch = entry.image.arch;
  return entry.image.kind == ImageKind::kPtx && entry.can_be_opened &&
         arch.suffix == ArchSuffix::kNone && arch.capability >= kFirstWithSuffix;
}

// The window must not have passed the payload's start, and stays there.
void narrow_to_target(FatbinEntry& entry, io::Window& window) {
  // fatbinary drops the comments, so the directive is in the first lines.
  constexpr std::size_t kPtxStart = 4 * kKiB;
  const Compression compression = entry.image.compression;
  const std::size_t wanted = std::min<std::uint64_t>(
      entry.payload.size, compression == Compression::kZstd ? kPayloadStart : 2 * kPtxStart);
  const std::string_view packed = window.view(entry.payload.offset, wanted).substr(0, wanted);
  // The directive that follows shows that the target's own line is whole.
  std::string start = compression == Compression::kZstd ? peek_at_zstd(packed) : "";
  if (!contains(start, "\n.address_size 64\n"))
    start =
        unpack_start(compression, packed, std::min<std::uint64_t>(kPtxStart, entry.unpacked_size));
  const std::optional<Arch> target = ptx_target_in(start);
  if (!target) return;
  if (target->suffix != ArchSuffix::kNone || target->capability > entry.image.arch.capability)
    entry.image.arch = *target;
}

class Sweeper {
 public:
  Sweeper(io::Window& window, const SweepOptions& options) : window_(window), options_(options) {}

  Sweep run(io::Range starts) {
    position_ = starts.offset;
    while (position_ < starts.end()) {
      const std::string_view bytes = window_.view(position_, 2 * kMarkSize);
      // Stop short of the view's end, so that nothing sought is cut in two.
      const bool last_view = position_ + bytes.size() >= window_.size();
      const std::size_t reach = std::min<std::uint64_t>(
          last_view ? bytes.size() : bytes.size() - kMarkSize, starts.end() - position_);
      const std::size_t magic =
          find_bytes(bytes.substr(0, reach + kFatbinMagic.size() - 1), kFatbinMagic);
      const std::size_t gap = std::min(magic, reach);
      note_next_data(bytes.substr(0, std::min(gap + 1, reach)));
      find_marks(bytes, gap);
      position_ += gap;
      if (gap == magic) read_fatbin();
    }
    return std::move(sweep_);
  }

 private:
  void note_next_data(std::string_view gap) {
    if (!awaits_next_data_) return;
    const std::size_t data = gap.find_first_not_of('\0');
    if (data == std::string_view::npos) return;
    sweep_.fatbins.back().next_data = position_ + data;
    awaits_next_data_ = false;
  }

  void find_marks(std::string_view bytes, std::size_t gap) {
    for (const std::string_view marker : options_.markers) {
      const std::string_view area = bytes.substr(0, gap + marker.size() - 1);
      for (std::size_t from = 0; sweep_.marks.size() < kMostMarks; ++from) {
        const std::size_t found = find_bytes(area.substr(from), marker);
        if (found == std::string_view::npos) break;
        from += found;
        sweep_.marks.push_back({position_ + from, std::string(bytes.substr(from, kMarkSize))});
      }
    }
  }

  // Leaves position_ after the fatbin, or after the last of it that made sense.
  void read_fatbin() {
    const std::string_view header = window_.view(position_, kHeaderSize);
    const std::uint64_t start = position_;
    if (header.size() < kHeaderSize || io::u16(header, 4) != 1 ||
        io::u16(header, 6) != kHeaderSize) {
      position_ += kFatbinMagic.size();
      return;
    }
    const io::Range body{start + kHeaderSize, io::u64(header, 8)};
    const bool cut_short = !body.fits_in(window_.size());
    const std::uint64_t end = cut_short ? window_.size() : body.end();
    position_ = body.offset;

    Fatbin fatbin{{start, end - start}, {}};
    while (position_ < end && read_entry(end, fatbin)) {
    }
    if (position_ < end || cut_short) {
      // The magic number alone can occur by chance. It is damage only if a whole entry followed it.
      if (fatbin.entries.empty()) return;
      sweep_.damage.push_back({start, cut_short ? "runs past the end" : "has a broken entry"});
      return;
    }
    require_sane_image_count(++images_);
    if (options_.on_fatbin) options_.on_fatbin(fatbin);
    sweep_.fatbins.push_back(std::move(fatbin));
    awaits_next_data_ = true;
  }

  bool read_entry(std::uint64_t end, Fatbin& fatbin) {
    if (end - position_ < kShortestEntryHeader) return false;
    const std::string_view header = window_.view(position_, kEntryHeaderSize);
    const std::uint32_t header_size = io::u32(header, 4);
    const io::Range payload{position_ + header_size, io::u64(header, 8)};
    if (io::u16(header, 0) == 0 || header_size < kShortestEntryHeader || !payload.fits_in(end)) {
      return false;
    }
    FatbinEntry entry = parse_entry(header.substr(0, header_size), payload);
    if (!is_plausible(entry, payload.size)) return false;
    position_ = payload.offset;
    if (!starts_as_promised(entry, window_.view(position_, kElfMagic.size()))) return false;
    if (may_hide_suffix(entry)) narrow_to_target(entry, window_);

    require_sane_image_count(++images_);
    if (options_.on_entry) options_.on_entry(entry);
    fatbin.entries.push_back(entry);
    position_ = payload.end();
    return true;
  }

  io::Window& window_;
  const SweepOptions& options_;
  Sweep sweep_;
  std::uint64_t position_ = 0;
  std::size_t images_ = 0;
  bool awaits_next_data_ = false;
};

}  // namespace

std::vector<CodeImage> sorted_images(const std::vector<FatbinEntry>& entries) {
  std::vector<CodeImage> images;
  images.reserve(entries.size());
  for (const FatbinEntry& entry : entries) images.push_back(entry.image);
  std::sort(images.begin(), images.end());
  return images;
}

Sweep sweep_for_fatbins(io::Window& window, io::Range starts, const SweepOptions& options) {
  return Sweeper(window, options).run(starts);
}

void require_sane_image_count(std::size_t count) {
  // cuFFT, with the most that we have seen, has 48,000.
  constexpr std::size_t kMost = 250'000;
  if (count > kMost) throw TooLarge("it has over 250,000 GPU modules and images");
}

}  // namespace kernfit::formats
