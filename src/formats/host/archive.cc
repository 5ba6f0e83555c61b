#include "formats/host/archive.h"

#include <charconv>

#include "base/text.h"
#include "io/fields.h"

namespace kernfit::formats {
namespace {

constexpr std::string_view kMagic = "!<arch>\n";
constexpr std::string_view kThinMagic = "!<thin>\n";
constexpr std::size_t kMemberHeaderSize = 60;

std::uint64_t member_size(std::string_view header) {
  const std::string_view digits = trim(header.substr(48, 10));
  std::uint64_t size = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, size);
  if (header.substr(58, 2) != "`\n" || parsed.ec != std::errc() || parsed.ptr != end) {
    throw ReadError("corrupt: the header of an archive member is not valid");
  }
  return size;
}

// "kernel.o/", or "/123" for the name at that offset of the table of long names.
std::string member_name(std::string_view name, std::string_view long_names) {
  const auto offset = name.starts_with('/') ? parse_number(name.substr(1)) : std::nullopt;
  if (offset && static_cast<std::size_t>(*offset) < long_names.size()) {
    name = long_names.substr(*offset);
    name = name.substr(0, name.find_first_of(std::string_view("\n\0", 2)));
  }
  if (name.ends_with('/')) name.remove_suffix(1);
  return std::string(name);
}

// An archive cut between two members looks whole, but its index still points at the lost ones.
void check_index(io::Window& window, io::Range index) {
  const auto big_endian_at = [&](std::uint64_t position) -> std::uint64_t {
    return __builtin_bswap32(io::u32(window.view(index.offset + position, 4), 0));
  };
  const std::uint64_t count = index.size >= 4 ? big_endian_at(0) : 0;
  if (count == 0) return;
  io::require_within({4 * count, 4}, index.size, "the archive's index");
  io::require_within({big_endian_at(4 * count), kMemberHeaderSize}, window.size(),
                     "the last archive member");
}

}  // namespace

bool looks_like_archive(std::string_view head) {
  return head.starts_with(kMagic) || head.starts_with(kThinMagic);
}

void for_each_member(io::Window& window, const std::function<void(io::Range)>& visit) {
  if (window.view(0, kThinMagic.size()).starts_with(kThinMagic)) {
    throw ReadError("a thin archive, which holds only the names of its objects; check those");
  }
  std::string long_names;
  for (std::uint64_t offset = kMagic.size(); offset < window.size();) {
    io::require_within({offset, kMemberHeaderSize}, window.size(),
                       "the header of an archive member");
    const std::string header(window.view(offset, kMemberHeaderSize).substr(0, kMemberHeaderSize));
    const std::string_view raw_name = trim(std::string_view(header).substr(0, 16));
    const std::string name = member_name(raw_name, long_names);
    const io::Range member{offset + kMemberHeaderSize, member_size(header)};
    io::require_within(member, window.size(), "archive member " + name);

    const bool is_own_table = raw_name.starts_with('/') && !parse_number(raw_name.substr(1));
    if (raw_name == "/" && offset == kMagic.size()) {
      check_index(window, member);
    } else if (raw_name == "//" && long_names.empty()) {
      window.append_to(long_names, {member.offset, std::min<std::uint64_t>(member.size, kMiB)});
    } else if (!is_own_table) {
      try {
        visit(member);
      } catch (const ReadError& error) {
        throw ReadError(std::string(error.what()) + ", in member " + name);
      }
    }
    offset = member.end() + member.size % 2;
  }
}

}  // namespace kernfit::formats
