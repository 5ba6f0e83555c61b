#include "fix/diff.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "files/digest.h"
#include "files/text_stream.h"
#include "model/text.h"

namespace kernfit {
namespace {

using Lines = std::vector<std::string_view>;

struct DiffLine {
  char sign;
  std::string_view text;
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

std::string hunks_of(const std::vector<DiffLine>& lines) {
  constexpr std::size_t kContext = 3;
  const auto count = [&](std::size_t from, std::size_t until, char without) {
    return std::count_if(lines.begin() + from, lines.begin() + until,
                         [&](const DiffLine& line) { return line.sign != without; });
  };
  std::string text;
  std::size_t counted_to = 0;
  std::size_t old_line = 1;
  std::size_t fresh_line = 1;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at].sign == ' ') continue;
    const std::size_t begin = at - std::min(at, kContext);
    for (std::size_t next = at; next < lines.size() && next <= at + 2 * kContext + 1; ++next) {
      if (lines[next].sign != ' ') at = next;
    }
    const std::size_t end = std::min(at + kContext + 1, lines.size());
    old_line += count(counted_to, begin, '+');
    fresh_line += count(counted_to, begin, '-');
    counted_to = begin;
    text += fmt::format("@@ -{},{} +{},{} @@\n", old_line, count(begin, end, '+'), fresh_line,
                        count(begin, end, '-'));
    for (std::size_t i = begin; i < end; ++i)
      text += fmt::format("{}{}{}", lines[i].sign, lines[i].text,
                          lines[i].text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  }
  return text;
}

std::string blob_id(const std::string& bytes) {
  return to_hex(sha1("blob " + std::to_string(bytes.size()) + '\0' + bytes));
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

}  // namespace

std::string unified_diff(Sources before, const Sources& after) {
  std::string diff;
  for (const auto& [path, file] : after.edited()) {
    const std::string old = encode_text(before.open(path)->text, file->mark);
    const std::string fresh = encode_text(file->text, file->mark);
    const std::string a = quoted_path("a/" + path);
    const std::string b = quoted_path("b/" + path);
    if (file->mark.size() == 2) {
      diff += fmt::format("diff --git {} {}\n{}", a, b, binary_patch(old, fresh));
    } else if (old != fresh) {
      diff += fmt::format("--- {}\n+++ {}\n{}", a, b,
                          hunks_of(compare(lines_of(old), lines_of(fresh))));
    }
  }
  return diff;
}

}  // namespace kernfit
