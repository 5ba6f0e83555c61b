#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>

#include "base/paths.h"
#include "base/progress.h"
#include "io/archive/members.h"
#include "io/inflate.h"
#include "io/read_ahead.h"

namespace kernfit::io {
namespace {

// Steps through a tar file, and serves as the stream of the current member.
class TarReader final : public ByteStream {
 public:
  TarReader(const ByteSource& source, bool shows_progress, bool is_layer)
      : source_(source),
        shows_progress_(shows_progress),
        is_layer_(is_layer),
        archive_(archive_read_new()) {
    if (!archive_) throw std::bad_alloc();
    if (source.head(2) == "\x1f\x8b")
      gunzip_.emplace(Inflater::Wrapper::kGzip, [this] { return next_input(); });
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_tar(archive_.get());
    if (is_layer) archive_read_support_format_empty(archive_.get());
    if (archive_read_open(archive_.get(), this, nullptr, supply, nullptr) < ARCHIVE_WARN) fail();
  }

  std::optional<Member> next() {
    // libarchive would skip the rest itself, but without minding the limits.
    while (read(skipped_) > 0) {
    }
    archive_entry* entry = nullptr;
    const int outcome = archive_read_next_header(archive_.get(), &entry);
    if (outcome == ARCHIVE_EOF) {
      check_end();
      return std::nullopt;
    }
    // umoci ends a layer with its last file's last byte.
    const bool is_used_up = offset_ == source_.size() && source_error_.empty() && position_ > 0;
    if (outcome == ARCHIVE_FATAL && is_layer_ && is_used_up && is_truncated()) return std::nullopt;
    if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) fail();
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || archive_entry_size(entry) < 0) fail();

    ++position_;
    Member member = member_of(entry, limits_.admit(name, archive_entry_size(entry)));
    if (member.link_target.size() > 4 * kKiB) fail();
    // libarchive passes over what other kinds of member hold.
    if (member.kind != FileKind::kFile)
      MemberLimits::check_ratio(unpacked_ += member.size, offset_);
    left_ = size_ = member.kind == FileKind::kFile ? member.size : 0;
    return member;
  }

  std::uint64_t size() const override { return size_; }

  std::size_t read(std::span<char> out) override {
    if (left_ == 0 || out.empty()) return 0;
    const la_ssize_t got =
        archive_read_data(archive_.get(), out.data(), std::min<std::uint64_t>(out.size(), left_));
    if (got <= 0) fail();
    left_ -= got;
    MemberLimits::check_ratio(unpacked_ += got, offset_);
    return got;
  }

  std::unique_ptr<ByteStream> reopen() const override {
    auto again = std::make_unique<TarReader>(source_, false, is_layer_);
    while (again->position_ < position_) {
      if (!again->next()) throw ArchiveError("it changed while it was read");
    }
    return again;
  }

 private:
  struct Free {
    void operator()(archive* handle) const { archive_read_free(handle); }
  };

  std::string_view next_input() {
    input_.resize(std::min<std::uint64_t>(256 * kKiB, source_.size() - offset_));
    // A layer is fetched and hashed as it is read, which another thread can do.
    input_.resize(is_layer_ ? ahead_.read(input_) : stored_.read(input_));
    offset_ += input_.size();
    if (shows_progress_) reading_progress().done += input_.size();
    return input_;
  }

  std::string_view next_inflated() {
    inflated_.resize(256 * kKiB);
    return {inflated_.data(), gunzip_->read(inflated_)};
  }

  static la_ssize_t supply(archive* handle, void* self, const void** bytes) {
    TarReader& reader = *static_cast<TarReader*>(self);
    try {
      const std::string_view block = reader.gunzip_ ? reader.next_inflated() : reader.next_input();
      *bytes = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (const std::exception& error) {  // it must not pass through C
      reader.source_error_ = error.what();
      archive_set_error(handle, EIO, "%s", error.what());
      return ARCHIVE_FATAL;
    }
  }

  // libarchive takes a file that stops between two members for a whole one.
  void check_end() {
    if (!is_layer_ &&
        archive_filter_bytes(archive_.get(), 0) == archive_read_header_position(archive_.get())) {
      throw ArchiveError(kArchiveEndsEarly);
    }
    while (gunzip_) {
      const std::size_t padding = next_inflated().size();
      if (padding == 0) break;
      MemberLimits::check_ratio(unpacked_ += padding, offset_);
    }
  }

  std::string reason() const {
    const char* message = archive_error_string(archive_.get());
    return message != nullptr ? message : "a member is damaged";
  }

  // libarchive has no error code for truncation. The second message is the one for xz.
  bool is_truncated() const {
    return reason().find("runcated") != std::string::npos ||
           reason().ends_with("No progress is possible");
  }

  [[noreturn]] void fail() const {
    if (!source_error_.empty()) throw ArchiveError(source_error_);
    if (reason().starts_with("Unrecognized")) throw ArchiveError("compressed, but not a tar file");
    if (is_truncated()) throw ArchiveError(kArchiveEndsEarly);
    throw ArchiveError("corrupt: " + reason());
  }

  const ByteSource& source_;
  bool shows_progress_;
  bool is_layer_;
  SourceStream stored_{source_};
  ReadAhead ahead_{stored_};
  std::string input_;
  std::string skipped_ = std::string(64 * kKiB, '\0');
  std::string source_error_;
  std::uint64_t offset_ = 0;
  std::uint64_t unpacked_ = 0;
  std::size_t position_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t left_ = 0;
  MemberLimits limits_;
  std::optional<Inflater> gunzip_;
  std::string inflated_;
  std::unique_ptr<archive, Free> archive_;
};

void visit_members(const ByteSource& source, bool is_layer, const MemberVisitor& visit) {
  reading_progress().total += source.size();
  TarReader reader(source, true, is_layer);
  while (const std::optional<Member> member = reader.next()) visit(*member, reader);
}

}  // namespace

Member member_of(archive_entry* entry, std::string path) {
  Member member{std::move(path), FileKind::kOther,
                static_cast<std::uint64_t>(archive_entry_size(entry)), "", nullptr};
  if (archive_entry_filetype(entry) == AE_IFREG) member.kind = FileKind::kFile;
  if (archive_entry_filetype(entry) == AE_IFDIR) member.kind = FileKind::kFolder;
  if (const char* target = archive_entry_symlink(entry)) member.link_target = target;
  if (const char* twin = archive_entry_hardlink(entry)) {
    member.link_target = join_path("/", twin);
    member.is_hard_link = true;
  }
  if (!member.link_target.empty()) member.kind = FileKind::kLink;
  return member;
}

void read_tar(const ByteSource& source, const MemberVisitor& visit) {
  visit_members(source, false, visit);
}

void read_layer(const ByteSource& source, const MemberVisitor& visit) {
  visit_members(source, true, visit);
}

}  // namespace kernfit::io
