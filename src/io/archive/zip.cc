// A zip file's directory is read here rather than by libarchive, which visits members only in
// order. Knowing where each lies lets the cores share them, and spares a server the unwanted ones.
#include <algorithm>
#include <vector>

#include "base/progress.h"
#include "io/archive/members.h"
#include "io/fields.h"
#include "io/inflate.h"
#include "io/read_ahead.h"
#include "os/parallel.h"

namespace kernfit::io {
namespace {

constexpr std::uint32_t kSeeZip64 = 0xffffffff;
constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;
constexpr std::size_t kLocalHeaderSize = 30;

struct Entry {
  std::string path;
  FileKind kind = FileKind::kFile;
  std::uint16_t method = kStored;
  bool is_encrypted = false;
  std::uint32_t checksum = 0;
  std::uint64_t header_offset = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
};

Range find_directory(const ByteSource& source) {
  constexpr std::uint64_t kLongestEnd = 64 * kKiB + 42;
  constexpr std::size_t kLocatorSize = 20;
  const std::uint64_t length = std::min(kLongestEnd, source.size());
  const std::string tail = source.read({source.size() - length, length}, "its end");
  const std::size_t end = tail.rfind("PK\5\6");
  constexpr std::size_t kEndSize = 22;
  if (end == std::string::npos || tail.size() - end < kEndSize) {
    throw ArchiveError("truncated: a zip file without its directory; was the download cut off?");
  }
  if (end < kLocatorSize || tail.compare(end - kLocatorSize, 4, "PK\6\7") != 0) {
    return {u32(tail, end + 16), u32(tail, end + 12)};
  }
  const std::string wide = source.read({u64(tail, end - kLocatorSize + 8), 56}, "its directory");
  return {u64(wide, 48), u64(wide, 40)};
}

void read_wide_fields(std::string_view extra, Entry& entry) {
  for (std::size_t at = 0; at + 4 <= extra.size(); at += 4 + u16(extra, at + 2)) {
    if (u16(extra, at) != 1) continue;
    std::size_t next = at + 4;
    for (std::uint64_t* value : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*value != kSeeZip64) continue;
      *value = u64(extra, next);
      next += sizeof *value;
    }
  }
}

std::vector<Entry> read_directory(const ByteSource& source) {
  constexpr std::size_t kRecordSize = 46;
  constexpr std::uint32_t kUnixLink = 0xa;
  const std::string directory = source.read(find_directory(source), "its directory");

  MemberLimits limits;
  std::vector<Entry> entries;
  for (std::string_view rest = directory; !rest.empty();) {
    const std::size_t name_size = u16(rest, 28);
    const std::size_t length = kRecordSize + name_size + u16(rest, 30) + u16(rest, 32);
    if (!rest.starts_with("PK\1\2") || length > rest.size()) {
      throw ArchiveError("corrupt: its zip directory is damaged");
    }
    Entry& entry = entries.emplace_back();
    entry.is_encrypted = (u16(rest, 8) & 1) != 0;
    entry.method = u16(rest, 10);
    entry.checksum = u32(rest, 16);
    entry.stored_size = u32(rest, 20);
    entry.size = u32(rest, 24);
    entry.header_offset = u32(rest, 42);
    read_wide_fields(rest.substr(kRecordSize + name_size, u16(rest, 30)), entry);
    std::string name(rest.substr(kRecordSize, name_size));
    std::replace(name.begin(), name.end(), '\\', '/');  // as some Windows tools write them
    entry.path = limits.admit(name, entry.size);
    if (name.ends_with('/')) entry.kind = FileKind::kFolder;
    if (u32(rest, 38) >> 28 == kUnixLink) entry.kind = FileKind::kLink;
    rest.remove_prefix(length);
  }
  return entries;
}

// Sorts them by their place in the file.
void check_entries(std::vector<Entry>& entries, std::uint64_t file_size) {
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.header_offset < b.header_offset; });
  std::uint64_t end = 0;
  std::uint64_t unpacked = 0;
  for (const Entry& entry : entries) {
    require_within({entry.header_offset, entry.stored_size}, file_size, entry.path.substr(1));
    if (entry.header_offset < end) throw ArchiveError("an archive bomb? Its members overlap");
    end = entry.header_offset + kLocalHeaderSize + entry.stored_size;
    MemberLimits::check_ratio(entry.size, entry.stored_size);
    unpacked += entry.size;
  }
  MemberLimits::check_ratio(unpacked, file_size);
}

Range stored_bytes(const ByteSource& source, const Entry& entry) {
  const std::string header = source.read({entry.header_offset, kLocalHeaderSize}, "a member");
  const Range range{entry.header_offset + kLocalHeaderSize + u16(header, 26) + u16(header, 28),
                    entry.stored_size};
  if (!header.starts_with("PK\3\4") || !range.fits_in(source.size())) {
    throw ArchiveError("corrupt: " + entry.path.substr(1) + " is not where the directory says");
  }
  return range;
}

// A member's bytes, with their CRC checked at the end.
class Unpacker final : public ByteStream {
 public:
  // `consumed` grows by the stored bytes that are read.
  Unpacker(const ByteSource& source, const Entry& entry, std::uint64_t* consumed)
      : source_(source), entry_(entry), consumed_(consumed) {}

  std::uint64_t size() const override { return entry_.size; }

  std::size_t read(std::span<char> out) override {
    out = out.first(std::min<std::uint64_t>({out.size(), entry_.size - done_, kMiB}));
    if (out.empty()) return 0;
    if (!unread_) start();
    if (inflater_) {
      inflate_into(out);
    } else {
      take(out);
    }
    checksum_ = add_to_crc(checksum_, {out.data(), out.size()});
    if ((done_ += out.size()) == entry_.size && checksum_ != entry_.checksum)
      fail("is corrupt: its CRC is wrong");
    return out.size();
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw ArchiveError("the member " + entry_.path.substr(1) + " " + problem);
  }

  void start() {
    if (entry_.is_encrypted) fail("is encrypted");
    if (entry_.method != kStored && entry_.method != kDeflated) {
      fail("is compressed with another method than deflate; unpack the archive");
    }
    unread_ = stored_bytes(source_, entry_);
    if (entry_.method == kDeflated)
      inflater_.emplace(Inflater::Wrapper::kNone, [this] { return next_input(); });
  }

  void take(std::span<char> out) {
    if (out.size() > unread_->size) fail("is corrupt: it ends early");
    source_.fill(unread_->offset, out);
    unread_ = {unread_->offset + out.size(), unread_->size - out.size()};
    if (consumed_ == nullptr) return;
    *consumed_ += out.size();
    reading_progress().done += out.size();
  }

  std::string_view next_input() {
    input_.resize(std::min<std::uint64_t>(unread_->size, 128 * kKiB));
    if (!input_.empty()) take(input_);
    return input_;
  }

  void inflate_into(std::span<char> out) {
    try {
      while (const std::size_t got = inflater_->read(out)) out = out.subspan(got);
    } catch (const BadCompression&) {
      fail("is corrupt: it cannot be decompressed");
    }
    if (!out.empty()) fail("is corrupt: it cannot be decompressed");
  }

  const ByteSource& source_;
  const Entry& entry_;
  std::uint64_t* consumed_;
  std::optional<Range> unread_;  // nothing until it is first read
  std::uint64_t done_ = 0;
  std::uint32_t checksum_ = 0;
  std::string input_;
  std::optional<Inflater> inflater_;
};

class MemberStream final : public ByteStream {
 public:
  MemberStream(const ByteSource& source, Entry entry, std::uint64_t* consumed = nullptr)
      : source_(source),
        entry_(std::move(entry)),
        unpacker_(source, entry_, consumed),
        ahead_(unpacker_) {}

  std::uint64_t size() const override { return entry_.size; }
  std::size_t read(std::span<char> out) override { return ahead_.read(out); }

  std::unique_ptr<ByteStream> reopen() const override {
    return std::make_unique<MemberStream>(source_, entry_);
  }

 private:
  const ByteSource& source_;
  Entry entry_;
  Unpacker unpacker_;
  ReadAhead ahead_;
};

// A .conda file is a zip of two tar files, which are stored as they are.
bool is_conda_payload(const Entry& entry) {
  return (entry.path.starts_with("/pkg-") || entry.path.starts_with("/info-")) &&
         entry.path.ends_with(".tar.zst") && entry.method == kStored;
}

void visit_entry(const ByteSource& source, const Entry& entry, const MemberVisitor& visit) {
  if (is_conda_payload(entry)) {
    reading_progress().total -= entry.stored_size;  // the tar reader counts it again
    return read_tar(SliceSource(source, stored_bytes(source, entry)), visit);
  }
  std::uint64_t consumed = 0;
  {
    MemberStream stream(source, entry, &consumed);
    Member member{entry.path, entry.kind, entry.size, "",
                  [&source, entry] { return std::make_unique<MemberStream>(source, entry); }};
    if (entry.kind == FileKind::kLink && entry.size <= 4 * kKiB) {
      member.link_target = read_whole(stream);
    }
    visit(member, stream);
  }
  reading_progress().done += entry.stored_size - consumed;
}

}  // namespace

void read_zip(const ByteSource& source, const MemberVisitor& visit) {
  std::vector<Entry> entries = read_directory(source);
  check_entries(entries, source.size());
  for (const Entry& entry : entries) reading_progress().total += entry.stored_size;

  // Large members go first, so that the cores finish together. The rest stay in the file's order,
  // which a server can send in one go.
  const auto weight = [](const Entry& entry) { return entry.size / kMiB; };
  std::stable_sort(entries.begin(), entries.end(),
                   [&](const Entry& a, const Entry& b) { return weight(a) > weight(b); });
  // Each stream holds up to some 50 MiB.
  constexpr std::size_t kMostAtOnce = 4;
  std::atomic<std::size_t> next = 0;
  os::parallel_for(kMostAtOnce, [&](std::size_t) {
    try {
      for (std::size_t i = next++; i < entries.size(); i = next++) {
        visit_entry(source, entries[i], visit);
      }
    } catch (...) {
      next = entries.size();
      throw;
    }
  });
}

}  // namespace kernfit::io
