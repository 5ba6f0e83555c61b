// Looks at a tar file as a whole, without reading its members.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>

#include "base/paths.h"
#include "io/archive/members.h"

namespace kernfit::io {
namespace {

class Headers {
 public:
  Headers(const ByteSource& source, bool is_raw)
      : source_(source), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
          archive_read_support_filter_xz, archive_read_support_filter_zstd,
          is_raw ? archive_read_support_format_raw : archive_read_support_format_tar})
      support(archive_.get());
    if (archive_read_open2(archive_.get(), this, nullptr, supply, skip, nullptr) < ARCHIVE_WARN)
      fail();
  }

  archive* get() const { return archive_.get(); }

  // Null at the end.
  archive_entry* next() const {
    archive_entry* entry = nullptr;
    const int outcome = archive_read_next_header(get(), &entry);
    if (outcome == ARCHIVE_EOF) return nullptr;
    if (outcome < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) fail();
    return entry;
  }

  [[noreturn]] void fail() const {
    if (offset_ == source_.size()) throw ArchiveError(kArchiveEndsEarly);
    const char* message = archive_error_string(get());
    throw ArchiveError("corrupt: " +
                       std::string(message != nullptr ? message : "a member is damaged"));
  }

 private:
  static la_ssize_t supply(archive* handle, void* self, const void** bytes) {
    Headers& headers = *static_cast<Headers*>(self);
    try {
      headers.input_ = headers.source_.read(
          {headers.offset_,
           std::min<std::uint64_t>(64 * kKiB, headers.source_.size() - headers.offset_)},
          "the archive");
    } catch (const std::exception& error) {  // it must not pass through C
      archive_set_error(handle, EIO, "%s", error.what());
      return ARCHIVE_FATAL;
    }
    headers.offset_ += headers.input_.size();
    *bytes = headers.input_.data();
    return static_cast<la_ssize_t>(headers.input_.size());
  }

  static la_int64_t skip(archive* /*handle*/, void* self, la_int64_t wanted) {
    Headers& headers = *static_cast<Headers*>(self);
    const auto skipped = std::min<std::uint64_t>(wanted, headers.source_.size() - headers.offset_);
    headers.offset_ += skipped;
    return static_cast<la_int64_t>(skipped);
  }

  const ByteSource& source_;
  std::string input_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_;
};

}  // namespace

std::vector<std::string> first_tar_names(const ByteSource& source, std::size_t most) {
  const Headers headers(source, false);
  std::vector<std::string> names;
  while (archive_entry* entry = headers.next()) {
    names.push_back(tidy_path(join_path("/", archive_entry_pathname(entry))));
    // Passing a large member may take long, or show that the file is cut off.
    if (names.size() == most || archive_entry_size(entry) > static_cast<la_int64_t>(4 * kKiB))
      break;
  }
  return names;
}

std::vector<std::pair<Member, std::uint64_t>> list_plain_tar(const ByteSource& source) {
  const Headers headers(source, false);
  MemberLimits limits;
  std::vector<std::pair<Member, std::uint64_t>> members;
  while (archive_entry* entry = headers.next()) {
    Member member = member_of(entry, limits.admit(archive_entry_pathname(entry), 0));
    const Range range{static_cast<std::uint64_t>(archive_filter_bytes(headers.get(), 0)),
                      member.size};
    if (!range.fits_in(source.size())) throw ArchiveError(kArchiveEndsEarly);
    members.emplace_back(std::move(member), range.offset);
  }
  return members;
}

void decompress(const ByteSource& source, const std::function<void(std::string_view)>& take) {
  const Headers headers(source, true);
  std::string block(256 * kKiB, '\0');
  std::uint64_t total = 0;
  for (bool goes_on = headers.next() != nullptr; goes_on;) {
    const la_ssize_t got = archive_read_data(headers.get(), block.data(), block.size());
    if (got < 0) headers.fail();
    MemberLimits::check_ratio(total += got, source.size());
    take({block.data(), static_cast<std::size_t>(got)});
    goes_on = got > 0;
  }
}

}  // namespace kernfit::io
