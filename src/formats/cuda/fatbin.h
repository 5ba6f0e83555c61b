// A fatbin is one module: a 16-byte header, then an entry for each image. NVIDIA does not document
// the entries; docs/internals/formats.md has the layout as measured.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "io/window.h"
#include "model/gpu_code.h"

namespace kernfit::formats {

inline constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

struct FatbinEntry {
  CodeImage image;
  io::Range payload;
  std::uint64_t unpacked_size = 0;
  bool has_debug_info = false;
  bool can_be_opened = false;  // a cubin or PTX, neither obfuscated nor in an unknown codec
};

// Equal for modules that the driver cannot tell apart.
std::vector<CodeImage> sorted_images(const std::vector<FatbinEntry>& entries);

struct Fatbin {
  io::Range range;
  std::vector<FatbinEntry> entries;
  // The first byte after it that is not zero: where the next fatbin starts, in a sound section.
  std::uint64_t next_data = std::numeric_limits<std::uint64_t>::max();
};

// Bytes that start like a fatbin, but are not a valid one.
struct FatbinDamage {
  std::uint64_t offset = 0;
  std::string reason;
};

// A marker that was found between fatbins, with the bytes that follow it.
struct Mark {
  std::uint64_t offset = 0;
  std::string bytes;  // starts with the marker
};

struct Sweep {
  std::vector<Fatbin> fatbins;
  std::vector<FatbinDamage> damage;
  std::vector<Mark> marks;
};

struct SweepOptions {
  std::vector<std::string_view> markers;
  // For streams, whose bytes cannot be fetched later: called while a payload is still ahead of the
  // window, and when its fatbin has proved sound.
  std::function<void(const FatbinEntry&)> on_entry;
  std::function<void(const Fatbin&)> on_fatbin;
};

// Finds the fatbins that start within `starts`, in one forward pass that skips their payloads.
Sweep sweep_for_fatbins(io::Window& window, io::Range starts, const SweepOptions& options);

// Throws if one file has so many images that holding their headers would take too much memory.
void require_sane_image_count(std::size_t count);

}  // namespace kernfit::formats
