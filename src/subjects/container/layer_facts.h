// All that kernfit needs of one layer, in a file: its members, the facts about its binaries, and
// the texts that readers may ask for. A text is loaded only when it is asked for.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "io/archive/members.h"
#include "io/temporary_file.h"
#include "subjects/binaries/volume.h"

namespace kernfit::subjects {

// An image may have a million entries, so the facts that few of them have are behind a pointer.
struct LayerEntry {
  io::Member member;
  std::unique_ptr<CodeFacts> code;  // of a binary or a faulty file
  // Which compressed block holds its text, and where.
  std::optional<std::size_t> block;
  std::size_t text_offset = 0;
};

// What the members of a layer, or of all layers, add up to.
struct MemberTotals {
  std::uint64_t count = 0;
  std::uint64_t name_bytes = 0;

  // Throws ReadError past the limits of an image.
  void add(const MemberTotals& more);
};

struct LayerIndex {
  MemberTotals totals;
  std::vector<io::Range> text_blocks;
  std::vector<io::Range> entry_blocks;
};

class LayerFacts {
 public:
  // Throws ReadError if the file is damaged.
  explicit LayerFacts(std::shared_ptr<const io::ByteSource> file);

  const MemberTotals& totals() const { return index_.totals; }
  std::vector<LayerEntry> read_entries() const;
  std::string text(const LayerEntry& entry) const;

 private:
  std::shared_ptr<const io::ByteSource> file_;
  LayerIndex index_;
  mutable std::mutex mutex_;
  mutable std::optional<std::size_t> open_block_;
  mutable std::string open_text_;
};

class LayerFactsWriter {
 public:
  explicit LayerFactsWriter(io::TemporaryFile& file) : file_(file) {}

  // Throws ReadError past the limits of an image.
  void add(LayerEntry entry, const std::optional<std::string>& text);
  void finish();

 private:
  io::Range write_block(std::string_view bytes);
  void write_entries();
  void write_text();

  io::TemporaryFile& file_;
  LayerIndex index_;
  std::ostringstream pending_entries_;
  std::string pending_text_;
  std::uint64_t size_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace kernfit::subjects
