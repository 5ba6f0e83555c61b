#include "formats/cuda/sampler.h"

#include <algorithm>

#include "formats/cuda/cubin.h"
#include "formats/cuda/ptx.h"
#include "formats/cuda/unpack.h"
#include "formats/host/elf.h"

namespace kernfit::formats {
namespace {

// The first images of every file are all opened, so that a small file is checked in full.
constexpr std::uint64_t kAllowance = 512 * kKiB;
// The empty module that nvcc adds at link time is smaller than this. It is opened even if its set
// of images is known, since an -rdc module with the same images may load where it does not.
constexpr std::uint64_t kLinkStubSize = 2560;
constexpr int kMostLinkStubs = 32;
// What holding a name costs beyond its letters.
constexpr std::size_t kBytesPerName = 128;
// The least that one kernel adds to an image.
constexpr std::uint64_t kKernelSize = 512;
// Real GPU code packs to about a tenth, and a part of cuDNN to a ninetieth.
constexpr std::uint64_t kHighestRatio = 1000;
constexpr std::uint64_t kLargestBomb = 256 * kMiB;

// An image over the limit certainly holds code; only its kernels go unnamed.
std::size_t largest_to_open(Depth depth) {
  switch (depth) {
    case Depth::kVerdict:
      return 4 * kMiB;
    case Depth::kToolkits:
    case Depth::kKernels:
      return 32 * kMiB;
    case Depth::kEveryImage:
      break;
  }
  return 1024 * kMiB;
}

struct Extremes {
  const FatbinEntry* smallest = nullptr;
  const FatbinEntry* largest = nullptr;
};

// Among the cubins if there are any: they are quicker to read than PTX, and name their toolkit.
Extremes find_extremes(const Fatbin& fatbin) {
  Extremes found;
  for (const ImageKind kind : {ImageKind::kCubin, ImageKind::kPtx}) {
    for (const FatbinEntry& entry : fatbin.entries) {
      if (!entry.can_be_opened || entry.image.kind != kind) continue;
      if (found.smallest == nullptr) found = {&entry, &entry};
      if (entry.unpacked_size < found.smallest->unpacked_size) found.smallest = &entry;
      if (entry.unpacked_size > found.largest->unpacked_size) found.largest = &entry;
    }
    if (found.smallest != nullptr) break;
  }
  return found;
}

ImageContents read_image(ImageKind kind, std::string_view bytes) {
  const io::MemorySource source(bytes);
  if (kind == ImageKind::kCubin) return read_cubin(source).contents;
  io::SourceWindow window(source);
  return read_ptx(window).contents;
}

}  // namespace

void ModuleContents::add(const CodeImage& image, ImageContents contents) {
  has_code = has_code || contents.has_code;
  toolkit = std::max(toolkit, contents.toolkit);
  for (std::string& name : contents.kernels) kernels.emplace_back(std::move(name), image);
}

Sampler::Sampler(Depth depth) : depth_(depth), allowance_(kAllowance) {}

bool Sampler::is_small_enough(const FatbinEntry& entry) const {
  return std::max(entry.unpacked_size, entry.payload.size) <= largest_to_open(depth_);
}

bool Sampler::is_too_large_to_be_empty(const FatbinEntry& entry) const {
  // Including every header of CCCL and cuRAND makes a cubin of 230 kB, or 1.3 MB with -G.
  constexpr std::uint64_t kLargestEmptyCubin = 384 * kKiB;
  const bool has_bound = entry.image.kind == ImageKind::kCubin && !entry.has_debug_info;
  return has_bound ? entry.unpacked_size > kLargestEmptyCubin : !is_small_enough(entry);
}

std::size_t Sampler::bytes_to_fetch(const FatbinEntry& entry) const {
  if (!entry.can_be_opened) return 0;
  return is_small_enough(entry) ? entry.payload.size
                                : std::min<std::uint64_t>(entry.payload.size, kPayloadStart);
}

ModuleContents Sampler::sample(const Fatbin& fatbin, const Fetch& fetch) {
  ModuleContents contents;
  const auto [smallest, largest] = find_extremes(fatbin);
  if (smallest == nullptr) {
    contents.has_code = !fatbin.entries.empty();
    contents.kernels_complete = fatbin.entries.empty();
    return contents;
  }

  std::vector<CodeImage> images = sorted_images(fatbin.entries);
  std::uint64_t total = 0;
  for (const FatbinEntry& entry : fatbin.entries) {
    total += std::min(entry.unpacked_size, kAllowance + 1);
  }
  const bool open_all = depth_ == Depth::kEveryImage || total <= allowance_;
  allowance_ -= std::min(total, allowance_);

  const auto known = with_code_.find(images);
  const bool may_skip = known != with_code_.end() && depth_ < Depth::kKernels && !open_all;
  const bool may_be_link_stub =
      smallest->image.kind == ImageKind::kCubin && smallest->unpacked_size < kLinkStubSize;
  if (may_skip && (!may_be_link_stub || ++link_stubs_opened_ > kMostLinkStubs)) {
    contents.has_code = true;
    contents.toolkit = known->second;
    return contents;
  }

  if (open_all) {
    for (const FatbinEntry& entry : fatbin.entries) {
      if (entry.can_be_opened) open(entry, fetch, contents);
    }
  } else if (depth_ == Depth::kVerdict && knows_a_toolkit_ && is_too_large_to_be_empty(*largest)) {
    contents.has_code = true;
  } else {
    open(*smallest, fetch, contents);
    // A source file may define its kernels for some architectures only.
    const bool may_hold_more = largest->unpacked_size >= smallest->unpacked_size + kKernelSize;
    if (!contents.has_code && may_hold_more) open(*largest, fetch, contents);
  }
  knows_a_toolkit_ = knows_a_toolkit_ || contents.toolkit;
  if (contents.has_code) with_code_.try_emplace(std::move(images), contents.toolkit);
  return contents;
}

// cuBLASLt has a thousand empty modules, nearly all the same bytes.
ImageContents Sampler::read_payload(const FatbinEntry& entry, std::string payload) {
  constexpr std::size_t kMostRemembered = 256;
  if (const auto same = empty_payloads_.find(payload); same != empty_payloads_.end())
    return same->second;
  stored_opened_ += payload.size();
  unpacked_opened_ += entry.unpacked_size;
  if (unpacked_opened_ > kLargestBomb && unpacked_opened_ / kHighestRatio > stored_opened_)
    throw TooLarge("its GPU code unpacks to over 256 MiB, at over 1,000 times its size");
  const Compression compression = entry.image.compression;
  ImageContents contents =
      compression == Compression::kNone
          ? read_image(entry.image.kind, payload)
          : read_image(entry.image.kind, unpack(compression, payload, entry.unpacked_size));
  if (!contents.has_code && payload.size() < kLinkStubSize &&
      empty_payloads_.size() < kMostRemembered) {
    empty_payloads_.emplace(std::move(payload), contents);
  }
  return contents;
}

void Sampler::open(const FatbinEntry& entry, const Fetch& fetch, ModuleContents& contents) {
  const Compression compression = entry.image.compression;
  std::string bytes = fetch(entry);
  if (!is_small_enough(entry) || bytes.size() < entry.payload.size) {
    contents.has_code = true;
    const std::string head = unpack_start(compression, bytes, kElfHeaderSize);
    if (head.size() == kElfHeaderSize && looks_like_cubin(head)) {
      contents.toolkit = std::max(contents.toolkit, toolkit_in_cubin_header(head));
    }
    return;
  }
  ImageContents image = read_payload(entry, std::move(bytes));

  for (const std::string& name : image.kernels) name_bytes_ += kBytesPerName + name.size();
  const bool room_for_names =
      depth_ == Depth::kEveryImage || name_bytes_ <= largest_to_open(depth_) / 2;
  if (!room_for_names) image.kernels.clear();
  contents.kernels_complete = room_for_names;
  contents.add(entry.image, std::move(image));
}

}  // namespace kernfit::formats
