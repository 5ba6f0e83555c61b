// The members of zip, tar and conda files, read as streams. Nothing is unpacked.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"
#include "io/tree.h"

struct archive_entry;

namespace kernfit::io {

struct Member {
  std::string path;  // tidy, and starting with "/"
  FileKind kind = FileKind::kFile;
  std::uint64_t size = 0;
  std::string link_target;  // "/" is the archive's root
  // Opens it again, for as long as the source lives. Only a zip file offers that cheaply.
  std::function<std::unique_ptr<ByteStream>()> open_later;
  bool is_hard_link = false;
};

// May be called from several threads at once. A stream that is not read costs little.
using MemberVisitor = std::function<void(const Member&, ByteStream&)>;

// The archive itself is at fault, rather than what a member holds.
class ArchiveError : public ReadError {
 public:
  using ReadError::ReadError;
};

inline constexpr const char* kArchiveEndsEarly =
    "truncated: the archive ends early; was the download cut off?";

bool looks_like_zip(std::string_view head);
// A compressed file is taken for a tar file until it is opened.
bool looks_like_tar(std::string_view head);

// Throws ReadError for damage, for a name that leads out of the archive, and past the limits.
void read_members(const ByteSource& source, const MemberVisitor& visit);

// The two formats, and the limits that they share.
void read_zip(const ByteSource& source, const MemberVisitor& visit);
void read_tar(const ByteSource& source, const MemberVisitor& visit);

// An image's layer, which some builders end without the closing blocks. The caller must check its
// digest, which stands in for those blocks and for gzip's CRC.
void read_layer(const ByteSource& source, const MemberVisitor& visit);
Member member_of(archive_entry* entry, std::string path);

// A zip file with one small member.
std::string zip_of(const std::string& name, const std::string& text);

// The rest look at a tar file as a whole.
bool is_compressed(std::string_view head);
// Up to `most` names, or fewer if a large member comes first.
std::vector<std::string> first_tar_names(const ByteSource& source, std::size_t most);
// Each with the offset of its content.
std::vector<std::pair<Member, std::uint64_t>> list_plain_tar(const ByteSource& source);
void decompress(const ByteSource& source, const std::function<void(std::string_view)>& take);

class MemberLimits {
 public:
  // Counts a member, and gives its Member::path.
  std::string admit(std::string_view name, std::uint64_t size);
  static void check_ratio(std::uint64_t unpacked, std::uint64_t stored);

 private:
  std::size_t members_ = 0;
  std::size_t name_bytes_ = 0;
  std::uint64_t unpacked_ = 0;
};

// The rest of a stream, which must be no larger than kLargestText.
std::string read_whole(ByteStream& stream);
std::string read_start(ByteStream& stream, std::size_t most);

}  // namespace kernfit::io
