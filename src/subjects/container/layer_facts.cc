// The file is zstd blocks of text and of entries, one more with their index, and a trailer. Only
// the build of kernfit that wrote it reads it, so its layout needs no version.
#include "subjects/container/layer_facts.h"

#include "io/fields.h"
#include "io/inflate.h"
#include "subjects/binaries/stored_facts.h"

namespace cereal {

KERNFIT_STORED(io::Range, offset, size)
KERNFIT_STORED(subjects::LayerEntry, member, code, block, text_offset)
KERNFIT_STORED(subjects::MemberTotals, count, name_bytes)
KERNFIT_STORED(subjects::LayerIndex, totals, text_blocks, entry_blocks)

template <class Archive>
void serialize(Archive& archive, kernfit::io::Member& member) {
  archive(member.path, member.kind, member.size, member.link_target, member.is_hard_link);
}

}  // namespace cereal

namespace kernfit::subjects {
namespace {

constexpr std::size_t kBlockSize = 128 * kKiB;

struct Trailer {
  io::Range index;
  std::uint64_t checksum = 0;  // of all before it
};

std::string read_block(const io::ByteSource& file, io::Range range) {
  io::require_within(range, file.size(), "a block");
  if (range.size > kLargestStored) throw ReadError("a damaged block");
  std::string stored(range.size, '\0');
  file.fill(range.offset, stored);
  return unpack_stored(stored);
}

}  // namespace

void MemberTotals::add(const MemberTotals& more) {
  constexpr std::uint64_t kMostImageMembers = 2'000'000;
  if ((count += more.count) > kMostImageMembers)
    throw TooLarge("the image has over 2,000,000 members");
  if ((name_bytes += more.name_bytes) > 256 * kMiB)
    throw TooLarge("the names of the image's members take over 256 MiB");
}

LayerFacts::LayerFacts(std::shared_ptr<const io::ByteSource> file) : file_(std::move(file)) {
  if (file_->size() < sizeof(Trailer)) throw ReadError("cut off");
  const std::uint64_t end = file_->size() - sizeof(Trailer);
  const auto trailer = io::field<Trailer>(file_->read({end, sizeof(Trailer)}, "its trailer"), 0);
  std::uint32_t checksum = 0;
  for (std::uint64_t at = 0; at < end; at += kMiB)
    checksum = io::add_to_crc(
        checksum, file_->read({at, std::min<std::uint64_t>(kMiB, end - at)}, "its content"));
  if (checksum != trailer.checksum || trailer.index.end() != end) throw ReadError("damaged");
  std::istringstream stream(read_block(*file_, trailer.index));
  cereal::BinaryInputArchive archive(stream);
  archive(index_);
}

std::vector<LayerEntry> LayerFacts::read_entries() const {
  std::vector<LayerEntry> entries;
  entries.reserve(index_.totals.count);
  for (const io::Range block : index_.entry_blocks) {
    std::istringstream stream(read_block(*file_, block));
    cereal::BinaryInputArchive archive(stream);
    while (stream.peek() != std::istringstream::traits_type::eof()) archive(entries.emplace_back());
  }
  return entries;
}

std::string LayerFacts::text(const LayerEntry& entry) const {
  const io::Range block = index_.text_blocks.at(entry.block.value());
  // The last block that was read is cached, unless it holds one large file.
  if (entry.member.size > kBlockSize)
    return read_block(*file_, block).substr(entry.text_offset, entry.member.size);
  const std::lock_guard lock(mutex_);
  if (open_block_ != entry.block) open_text_ = read_block(*file_, block);
  open_block_ = entry.block;
  return open_text_.substr(entry.text_offset, entry.member.size);
}

io::Range LayerFactsWriter::write_block(std::string_view bytes) {
  const std::string stored = pack_for_storing(bytes, 1);
  const std::size_t size = stored.size();
  file_.write(stored);
  checksum_ = io::add_to_crc(checksum_, stored);
  return {std::exchange(size_, size_ + size), size};
}

void LayerFactsWriter::write_entries() {
  index_.entry_blocks.push_back(write_block(pending_entries_.view()));
  pending_entries_.str("");
}

void LayerFactsWriter::write_text() {
  index_.text_blocks.push_back(write_block(std::exchange(pending_text_, {})));
}

void LayerFactsWriter::add(LayerEntry entry, const std::optional<std::string>& text) {
  constexpr std::ptrdiff_t kDeepestMember = 128;
  const io::Member& member = entry.member;
  if (std::ranges::count(member.path, '/') > kDeepestMember)
    throw TooLarge("a member lies over 128 folders deep");
  index_.totals.add({1, member.path.size() + member.link_target.size()});
  if (text) {
    if (text->size() > kBlockSize) write_text();
    entry.block = index_.text_blocks.size();
    entry.text_offset = pending_text_.size();
    pending_text_ += *text;
  }
  cereal::BinaryOutputArchive archive(pending_entries_);
  archive(entry);
  if (pending_text_.size() >= kBlockSize) write_text();
  if (pending_entries_.view().size() >= kBlockSize) write_entries();
}

void LayerFactsWriter::finish() {
  write_text();
  write_entries();
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(index_);
  Trailer trailer{write_block(stream.view()), 0};
  trailer.checksum = checksum_;
  file_.write({reinterpret_cast<const char*>(&trailer), sizeof trailer});
}

}  // namespace kernfit::subjects
