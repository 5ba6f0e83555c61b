#include "remedy/output/diff.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/text.h"
#include "io/digest.h"
#include "remedy/output/plain_lines.h"
#include "remedy/output/private_lines.h"

namespace kernfit::remedy {
namespace {

using Lines = std::vector<std::string_view>;

struct DiffLine {
  char sign;
  std::string_view text;
  bool is_private = false;  // it is known to hold a secret, or part of one

  bool ends_context() const { return sign == ' ' && (is_private || !is_plain_line(text)); }
};

// A diff, and whether hiding secrets has made it unfit for tools to apply.
struct Patch {
  std::string text;
  bool lacks_context = false;  // after a change, where git asks for some
  bool is_inexact = false;     // a changed line is not shown as it is
};

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// How many lines of each come before the nearest pair of equal ones.
std::pair<std::size_t, std::size_t> lines_to_skip(std::span<const std::string_view> old,
                                                  std::span<const std::string_view> fresh) {
  if (!old.empty() && !fresh.empty() && old.front() == fresh.front()) return {0, 0};
  std::pair best(old.size(), fresh.size());
  const auto consider = [&](std::size_t of_old, std::size_t of_fresh) {
    if (std::pair(of_old + of_fresh, of_fresh) < std::pair(best.first + best.second, best.second))
      best = {of_old, of_fresh};
  };
  std::unordered_map<std::string_view, std::size_t> first_in_old;
  std::unordered_map<std::string_view, std::size_t> first_in_fresh;
  for (std::size_t at = 0; at <= best.first + best.second; ++at) {
    if (at < old.size()) first_in_old.try_emplace(old[at], at);
    if (at < fresh.size()) first_in_fresh.try_emplace(fresh[at], at);
    if (at < old.size() && first_in_fresh.contains(old[at]))
      consider(at, first_in_fresh.at(old[at]));
    if (at < fresh.size() && first_in_old.contains(fresh[at]))
      consider(first_in_old.at(fresh[at]), at);
  }
  return best;
}

// A fix changes a few lines, so the nearest pair of equal lines is where the two meet again.
std::vector<DiffLine> compare(const Lines& old, const Lines& fresh) {
  std::vector<DiffLine> lines;
  for (std::size_t i = 0, j = 0; i < old.size() || j < fresh.size();) {
    auto skipped = lines_to_skip(std::span(old).subspan(i), std::span(fresh).subspan(j));
    for (; skipped.first > 0; --skipped.first) lines.push_back({'-', old[i++]});
    for (; skipped.second > 0; --skipped.second) lines.push_back({'+', fresh[j++]});
    if (i < old.size()) lines.push_back({' ', (++j, old[i++])});
  }
  return lines;
}

// Puts the lines as they may be shown in the place of those that were compared.
void hide_secrets(std::vector<DiffLine>& lines, const std::vector<ShownLine>& old,
                  const std::vector<ShownLine>& fresh, Patch& patch) {
  auto of_old = old.begin();
  auto of_fresh = fresh.begin();
  for (DiffLine& line : lines) {
    const ShownLine& shown = line.sign == '+' ? *of_fresh : *of_old;
    patch.is_inexact = patch.is_inexact || (line.sign != ' ' && shown.text != line.text);
    line.text = shown.text;
    line.is_private = shown.is_private || shown.is_in_value;
    if (line.sign != '+') ++of_old;
    if (line.sign != '-') ++of_fresh;
  }
}

// The lines of the hunk whose first change is at `first`. Its context stops short of private lines.
std::pair<std::size_t, std::size_t> hunk_around(const std::vector<DiffLine>& lines,
                                                std::size_t first) {
  constexpr std::size_t kContext = 3;
  std::size_t last = first;
  std::size_t end = first;
  for (; end < lines.size() && end <= last + 2 * kContext + 1 && !lines[end].ends_context();
       ++end) {
    if (lines[end].sign != ' ') last = end;
  }
  end = std::min(end, last + kContext + 1);
  // patch takes less context after than before to mean the end of the file.
  const std::size_t most = end == lines.size() ? kContext : end - last - 1;
  std::size_t begin = first;
  while (begin > 0 && first - begin < most && !lines[begin - 1].ends_context()) --begin;
  return {begin, end};
}

// An inexact diff gets headings that no tool takes, lest it write "[removed]" into a file.
void add_hunks(const std::vector<DiffLine>& lines, bool is_for_tools, Patch& patch) {
  const auto count = [&](std::size_t from, std::size_t until, char without) {
    return std::count_if(lines.begin() + from, lines.begin() + until,
                         [&](const DiffLine& line) { return line.sign != without; });
  };
  // An empty range is named by the line before it.
  const auto range = [](std::size_t line, std::ptrdiff_t size) {
    return fmt::format("{},{}", size == 0 ? line - 1 : line, size);
  };
  std::size_t counted_to = 0;
  std::size_t old_line = 1;
  std::size_t fresh_line = 1;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at].sign == ' ') continue;
    const auto [begin, end] = hunk_around(lines, at);
    at = end - 1;
    patch.lacks_context = patch.lacks_context || (end < lines.size() && lines[at].sign != ' ');
    old_line += count(counted_to, begin, '+');
    fresh_line += count(counted_to, begin, '-');
    counted_to = begin;
    patch.text += is_for_tools
                      ? fmt::format("@@ -{} +{} @@\n", range(old_line, count(begin, end, '+')),
                                    range(fresh_line, count(begin, end, '-')))
                      : fmt::format("@@ line {} @@\n", old_line);
    for (std::size_t i = begin; i < end; ++i)
      patch.text +=
          fmt::format("{}{}{}", lines[i].sign, lines[i].text,
                      lines[i].text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  }
}

std::string blob_id(const std::string& bytes) {
  return io::to_hex(io::sha1("blob " + std::to_string(bytes.size()) + '\0' + bytes));
}

// To git, UTF-16 is binary: deflated, in base 85, with a letter for each line's length.
std::string binary_patch(const std::string& old, const std::string& fresh) {
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  constexpr std::size_t kLine = 52;
  std::string packed(compressBound(fresh.size()), '\0');
  uLongf size = packed.size();
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(fresh.data()), fresh.size()) != Z_OK)
    throw std::bad_alloc();
  std::string text = fmt::format("index {}..{}\nGIT binary patch\nliteral {}\n", blob_id(old),
                                 blob_id(fresh), fresh.size());
  for (std::size_t at = 0; at < size; at += kLine) {
    const std::size_t length = std::min<std::size_t>(kLine, size - at);
    text += kDigits[9 + length];
    for (std::size_t word = at; word < at + length; word += 4) {
      std::uint32_t value = 0;
      for (std::size_t i = word; i < word + 4; ++i)
        value = value << 8 | (i < size ? static_cast<unsigned char>(packed[i]) : 0);
      for (std::uint32_t power = 85 * 85 * 85 * 85; power > 0; power /= 85)
        text += kDigits[value / power % 85];
    }
    text += '\n';
  }
  return text + "\n";
}

std::string quoted_path(const std::string& path) {
  std::string text;
  for (const char byte : path) {
    const bool is_odd = static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\';
    text +=
        is_odd ? fmt::format("\\{:03o}", static_cast<unsigned char>(byte)) : std::string(1, byte);
  }
  return text == path && !contains(path, " ") ? path : '"' + text + '"';
}

void add_file(const subjects::SourceFile& before, const subjects::SourceFile& after,
              bool is_for_tools, Patch& patch) {
  const std::string a = quoted_path("a/" + after.path);
  const std::string b = quoted_path("b/" + after.path);
  const std::string old_bytes = before.bytes();
  const std::string fresh_bytes = after.bytes();
  if (old_bytes == fresh_bytes) return;
  // To git, such a file has no lines, and a patch holds all of it.
  const bool is_one_piece = after.mark.size() == 2 || after.has_cr_ends;
  const std::string& old = is_one_piece ? before.text : old_bytes;
  const std::string& fresh = is_one_piece ? after.text : fresh_bytes;
  const std::vector<ShownLine> old_shown = shown_lines(after, old);
  const std::vector<ShownLine> fresh_shown = shown_lines(after, fresh);
  const auto may_be_context = [](const ShownLine& line) {
    return !line.is_private && !line.is_in_value && is_plain_line(line.text);
  };
  if (is_one_piece && is_for_tools && std::ranges::all_of(fresh_shown, may_be_context)) {
    patch.text += fmt::format("diff --git {} {}\n{}", a, b, binary_patch(old_bytes, fresh_bytes));
    return;
  }
  patch.is_inexact = patch.is_inexact || is_one_piece;
  std::vector<DiffLine> lines = compare(lines_of(old), lines_of(fresh));
  hide_secrets(lines, old_shown, fresh_shown, patch);
  patch.text += fmt::format("--- {}\n+++ {}\n", a, b);
  add_hunks(lines, is_for_tools, patch);
}

Patch patch_between(subjects::Sources& before, const subjects::Sources& after, bool is_for_tools) {
  Patch patch;
  for (const auto& [path, file] : after.edited())
    add_file(*before.open(path), *file, is_for_tools, patch);
  return patch;
}

}  // namespace

std::string unified_diff(subjects::Sources before, const subjects::Sources& after) {
  const Patch patch = patch_between(before, after, true);
  if (patch.is_inexact)
    return "# Secrets are left out of this diff, so only --write can apply it.\n" +
           patch_between(before, after, false).text;
  if (patch.lacks_context)
    return "# Lines that may hold secrets are left out: apply this with patch -p1, or git apply "
           "--unidiff-zero.\n" +
           patch.text;
  return patch.text;
}

}  // namespace kernfit::remedy
