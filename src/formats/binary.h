// Reads a file of compiled code, in any of the formats, into a Binary.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/cuda/sampler.h"
#include "io/window.h"
#include "model/stack.h"

namespace kernfit::formats {

struct ScanOptions {
  Depth depth = Depth::kVerdict;
  // Texts of four bytes or more to look for in its data, such as what precedes a library's version.
  std::vector<std::string> markers;
  bool seeks_indirect_use = true;
  // How much of each end of a stream is held until its section table has been read.
  std::size_t stream_margin = 16 * kMiB;
};

struct Scan {
  Binary binary;  // without the path and what the tables know of it

  // The markers that were found, each with the texts that follow it.
  std::map<std::string, std::set<std::string>> marks;
};

// Both return nothing for a file in none of the formats, throw ReadError for a damaged one, and
// give the same result. The first reads only what it needs, on all cores. The second makes one
// forward pass in bounded memory.
std::optional<Scan> scan_binary(const io::ByteSource& source, const ScanOptions& options);
std::optional<Scan> scan_binary(io::ByteStream& stream, const ScanOptions& options);
// The window must stand at its start, and stays there if the format is unknown.
std::optional<Scan> scan_binary(io::StreamWindow& window, const ScanOptions& options);

// Reads only the headers. Returns nothing for a file that a loader could not load.
std::optional<Linkage> read_linkage(const io::ByteSource& source);

}  // namespace kernfit::formats
