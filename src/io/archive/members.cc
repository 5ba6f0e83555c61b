#include "io/archive/members.h"

#include <algorithm>

#include "base/paths.h"

namespace kernfit::io {
namespace {

bool leads_upwards(std::string_view name) {
  std::string slashed = "/";
  slashed.append(name).append("/");
  std::replace(slashed.begin(), slashed.end(), '\\', '/');
  return slashed.find("/../") != std::string::npos;
}

}  // namespace

bool looks_like_zip(std::string_view head) {
  return head.starts_with("PK\3\4") || head.starts_with("PK\5\6");
}

bool is_compressed(std::string_view head) {
  return head.starts_with("\x1f\x8b") || head.starts_with("BZh") || head.starts_with("\3757zXZ") ||
         head.starts_with("\x28\xb5\x2f\xfd");
}

bool looks_like_tar(std::string_view head) {
  constexpr std::size_t kMagicOffset = 257;
  return is_compressed(head) ||
         head.substr(std::min(kMagicOffset, head.size())).starts_with("ustar");
}

void read_members(const ByteSource& source, const MemberVisitor& visit) {
  if (looks_like_zip(source.head(4))) {
    read_zip(source, visit);
  } else {
    read_tar(source, visit);
  }
}

std::string MemberLimits::admit(std::string_view name, std::uint64_t size) {
  constexpr std::size_t kMostMembers = 1'000'000;
  constexpr std::uint64_t kMostBytes = 256 * kGiB;
  constexpr std::size_t kLongestName = 4096;
  if (++members_ > kMostMembers) throw ArchiveError("too large: it has over 1,000,000 members");
  if (name.size() > kLongestName || (name_bytes_ += name.size()) > 128 * kMiB) {
    throw ArchiveError("too large: the names of its members are too long");
  }
  if (size > kMostBytes || (unpacked_ += size) > kMostBytes) {
    throw ArchiveError("an archive bomb? It unpacks to over 256 GiB");
  }
  if (leads_upwards(name)) {
    throw ArchiveError("unsafe: the member " + std::string(name) + " leads out of the archive");
  }
  return tidy_path(join_path("/", name));
}

void MemberLimits::check_ratio(std::uint64_t unpacked, std::uint64_t stored) {
  constexpr std::uint64_t kHighestRatio = 100;
  if (unpacked >= kGiB && unpacked / kHighestRatio > stored) {
    throw ArchiveError("an archive bomb? It unpacks to 1 GiB or more, at over 100 times its size");
  }
}

std::string read_whole(ByteStream& stream) {
  if (stream.size() > kLargestText) throw TooLarge("it is over 32 MiB");
  return read_start(stream, kLargestText);
}

std::string read_start(ByteStream& stream, std::size_t most) {
  std::string bytes(std::min<std::uint64_t>(stream.size(), most), '\0');
  for (std::span<char> rest = bytes; !rest.empty();) {
    const std::size_t got = stream.read(rest);
    if (got == 0) throw ArchiveError("truncated: a member is shorter than its stated size");
    rest = rest.subspan(got);
  }
  return bytes;
}

}  // namespace kernfit::io
