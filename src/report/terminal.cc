#include "report/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/secrets/secrets.h"
#include "base/text.h"

namespace kernfit::report {
namespace {

// The length of the harmless character at the start of `text`, or zero.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Below these, a sequence is overlong or a C1 control.
  constexpr std::array<char32_t, 5> kLowest = {0, 0, 0xa0, 0x800, 0x10000};
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool invalid = (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
  return code < kLowest.at(length) || reorders || invalid ? 0 : length;
}

std::size_t visible_width(std::string_view cell) {
  std::size_t width = 0;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (cell[i] == '\x1b') {
      i = cell.find('m', i);
    } else if ((cell[i] & 0xc0) != 0x80) {
      ++width;
    }
  }
  return width;
}

}  // namespace

std::string TextStyle::paint(Verdict verdict, std::string_view text) const {
  if (!colour) return std::string(text);
  int code = 32;                                // green
  if (verdict <= Verdict::kJit) code = 33;      // yellow
  if (verdict <= Verdict::kPartial) code = 31;  // red
  return fmt::format("\x1b[1;{}m{}\x1b[0m", code, text);
}

std::string escape(std::string_view text) {
  return escape_symbol(without_secrets(text));
}

std::string escape_symbol(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    escaped += length > 0 ? std::string(text.substr(0, length))
                          : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return escaped;
}

std::string escape_lines(std::string_view text, std::string_view indent) {
  std::vector<std::string> lines;
  const std::string harmless = without_secrets(text);
  for (const std::string_view line : split(harmless, '\n')) lines.push_back(escape_symbol(line));
  return join(lines, "\n" + std::string(indent));
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB"}) {
    if (size < 999.95) return fmt::format("{:.1f} {}", size, unit);
    size /= 1000;
  }
  return fmt::format("{:.1f} GB", size);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], visible_width(row[i]));
  }
  std::string table;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      line.append(widths[i] - visible_width(row[i]) + 2, ' ');
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

}  // namespace kernfit::report
