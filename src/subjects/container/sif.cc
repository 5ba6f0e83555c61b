#include "subjects/container/sif.h"

#include <map>

#include "base/text.h"
#include "io/fields.h"
#include "io/file.h"
#include "subjects/container/local_image.h"

namespace kernfit::subjects {
namespace {

// From pkg/sif/sif.go and descriptor.go of sylabs/sif.
constexpr std::size_t kMagicAt = 32;
constexpr std::size_t kCountAt = 88;
constexpr std::size_t kTableAt = 96;
constexpr std::size_t kHeaderSize = 128;
constexpr std::size_t kDescriptorSize = 585;
constexpr std::size_t kUsedAt = 4;
constexpr std::size_t kOffsetAt = 17;
constexpr std::size_t kSizeAt = 25;
constexpr std::size_t kFileSystemAt = 201;
constexpr std::size_t kRoleAt = 205;
constexpr std::uint32_t kPartition = 0x4004;
constexpr std::uint32_t kSquashfs = 1;
constexpr std::uint32_t kPrimary = 2;

// Linux refuses to start a program with a longer variable.
constexpr std::size_t kLongestVariable = 128 * kKiB;

io::Range find_root(const io::File& file, const std::string& header) {
  constexpr std::uint64_t kMostDescriptors = 4096;
  const std::uint64_t count = io::u64(header, kCountAt);
  if (count > kMostDescriptors) throw TooLarge("its table of contents has over 4,096 entries");
  const std::string table =
      file.read({io::u64(header, kTableAt), count * kDescriptorSize}, "its table of contents");
  for (std::size_t at = 0; at < table.size(); at += kDescriptorSize) {
    if (io::u32(table, at) != kPartition || table[at + kUsedAt] == 0 ||
        io::u32(table, at + kRoleAt) != kPrimary)
      continue;
    if (io::u32(table, at + kFileSystemAt) != kSquashfs)
      throw ReadError("its root is encrypted, or is not a SquashFS");
    const io::Range root{io::u64(table, at + kOffsetAt), io::u64(table, at + kSizeAt)};
    io::require_within(root, file.size(), "its root file system");
    return root;
  }
  throw ReadError("it has no root file system; for an OCI-SIF, check the image that it came from");
}

// Undoes the quotes, and fills in $NAME, ${NAME} and ${NAME:-otherwise}.
std::string expand(std::string_view text, const std::map<std::string, std::string>& variables,
                   int depth = 0) {
  constexpr int kDeepestDefault = 16;
  if (depth > kDeepestDefault) throw TooLarge("a variable's defaults are nested over 16 deep");
  std::string value;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '$') {
      if (!contains("\"'\\", text.substr(at, 1))) value += text[at];
      continue;
    }
    const bool has_braces = text.substr(at + 1).starts_with('{');
    const std::size_t begin = at + (has_braces ? 2 : 1);
    std::size_t end = begin;
    while (end < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_'))
      ++end;
    const auto found = variables.find(std::string(text.substr(begin, end - begin)));
    const bool is_set = found != variables.end() && !found->second.empty();
    at = has_braces ? std::min(text.find('}', end), text.size()) : end - 1;
    if (is_set) value += found->second;
    if (!is_set && has_braces && text.substr(end).starts_with(":-"))
      value += expand(text.substr(end + 2, at - end - 2), {}, depth + 1);
    if (value.size() > kLongestVariable) break;
  }
  if (value.size() > kLongestVariable) throw TooLarge("one of its variables is over 128 KiB");
  return value;
}

}  // namespace

bool looks_like_sif(std::string_view head) {
  return head.size() >= kHeaderSize && head.substr(kMagicAt).starts_with("SIF_MAGIC");
}

ContainerImage open_sif(const std::string& path) {
  const auto file = std::make_shared<io::File>(path);
  const std::string header = file->head(kHeaderSize);
  if (!looks_like_sif(header)) throw ReadError("not a SIF file");
  const io::Range root = find_root(*file, header);
  ContainerImage image;
  image.layers.push_back(
      {"", "", stamp_of_file(path), true, [file, root] { return io::slice_of(file, root); }});
  return image;
}

void read_sif_variables(const io::Tree& root, ContainerImage& image) {
  std::map<std::string, std::string> variables;
  std::size_t assigned = 0;
  for (const std::string& script : root.glob("/.singularity.d/env/*.sh")) {
    // The others are Apptainer's own, and full of conditions.
    if (!contains(script, "docker") && !contains(script, "environment")) continue;
    const std::string text = root.text(script).value_or("");
    for (std::string_view line : split(text, '\n')) {
      line = trim(line);
      if (line.starts_with("export ")) line = trim(line.substr(line.find(' ')));
      const std::size_t sign = line.find('=');
      if (sign == std::string_view::npos || line.find_first_of(" #") < sign) continue;
      const std::string& value = variables[std::string(line.substr(0, sign))] =
          expand(line.substr(sign + 1), variables);
      if ((assigned += line.size() + value.size()) > 8 * kMiB)
        throw TooLarge("its scripts set over 8 MiB of variables");
    }
  }
  for (const auto& [name, value] : variables) image.variables.push_back(join({name, value}, "="));
}

}  // namespace kernfit::subjects
