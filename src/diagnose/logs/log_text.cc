#include "diagnose/logs/log_text.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/secrets/secret_words.h"
#include "base/secrets/secrets.h"
#include "base/text.h"
#include "diagnose/logs/json_text.h"

namespace kernfit::diagnose {
namespace {

struct RawLine {
  std::size_t number;
  std::string text;
  std::size_t width;  // in characters, with its prefix
};

void remove_decoration(std::string& text) {
  // Colours, also as they look once their escape byte was lost or spelled out.
  static const RE2 kEscape(
      R"(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|\x1b[()][A-Z0-9]|)"
      R"((\^\[|#033|\\033|\\x1b|\\e|\xe2\x86\x90|\xef\xbf\xbd|\xe2\x90\x9b)\[[\d;]*m|\[(\d\d?;)*(0|1|[349]\d)m|)"
      R"(\xef\xbb\xbf|\xe2\x80\x8b|[\x00\x08])",
      RE2::Latin1);
  RE2::GlobalReplace(&text, kEscape, "");
}

void plain_characters(std::string& text) {
  static const RE2 kQuote(R"(\xe2\x80[\x98\x99]|&#39;|&#x27;)", RE2::Latin1);
  static const RE2 kDoubleQuote(R"(\xe2\x80[\x9c\x9d]|&quot;)", RE2::Latin1);
  static const RE2 kEscapedMark(R"(([A-Za-z0-9])\\(_))", RE2::Latin1);
  static const RE2 kProgressBar(R"(\d+%\|[^|]*\| *[\d.]+\w*/[\d.]+\w* \[[^\]]*\])", RE2::Latin1);
  // Odd spaces, and the frames that rich and Julia draw.
  static const RE2 kBlanks(
      R"(([ \t\f\v]|\xc2\xa0|\xe3\x80\x80|\xe2\x80\xaf|\xe2[\x94-\x96].|\*\*|&nbsp;)+)",
      RE2::Latin1);
  RE2::GlobalReplace(&text, kQuote, "'");
  RE2::GlobalReplace(&text, kDoubleQuote, "\"");
  // Markdown's "CUDA\_ERROR", but not a Windows path's "torch\_C".
  if (!contains(text, ":\\")) RE2::GlobalReplace(&text, kEscapedMark, "\\1\\2");
  RE2::GlobalReplace(&text, kProgressBar, " ");
  text = replace_all(text, "\xef\xbc\x9a", ": ");
  RE2::GlobalReplace(&text, kBlanks, " ");
}

void remove_prefixes(std::string& text) {
  static const RE2 kPrefixes(
      "^(?:"
      // quoted mail
      R"( *>+ ?)"
      // any time
      R"(|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d[.,\d]*(?:Z|[+-]\d\d:?\d\d)?\]?:? )"
      // Kubernetes, journald
      R"((?:std(?:out|err) [FP] |\S+ (?:kernel|[\w.@-]+\[\d+\]): )?)"
      // syslog
      R"(|\pL{3} +\d+ \d\d:\d\d:\d\d[.\d]* \S+ [\w.@-]+(?:\[\d+\])?: ?)"
      // torchrun, MPI, Slurm
      R"(|\[(?:rank|default)\d+\]: ?|\[\d+,\d+\]<std(?:out|err)>:| *\d{1,4}: )"
      // kubectl, dmesg, docker build
      R"(|\[pod/[^\] ]+\] |\[ *\d+\.\d{3,}\] |#\d+ \d+\.\d+ )"
      // Ray, vLLM
      R"(|\([\w:. ]*pid=\d+[^)]*\) |(?:ERROR|INFO|WARNING) [\d-]+ [\d:]+ \[?[\w./]+:\d+\] )"
      // Compose
      R"(|[a-z][\w.-]*(?:[-_]\d+ +| {2,})\| ?|[a-z][a-z_.-]* \| )"
      ")+",
      RE2::Latin1);
  RE2::Replace(&text, kPrefixes, "");
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void add_lines(std::string text, std::size_t number, bool is_outermost,
               std::vector<RawLine>& lines) {
  remove_decoration(text);
  // Old Macs end lines as progress bars do, and syslog spells line ends out.
  const bool counts_returns = !contains(text, "\n");
  for (const std::string_view whole : split(text, '\n')) {
    const std::string spelled = replace_all(whole, "#012", "\r");
    for (const std::string_view part : split(spelled, '\r')) {
      std::string line(part);
      remove_prefixes(line);
      if (auto inner = is_outermost ? unwrap_json_line(line) : std::nullopt) {
        add_lines(std::move(*inner), number, false, lines);
      } else if (!trim(line).empty()) {
        lines.push_back({number, std::move(line), width_of(part)});
      }
      if (is_outermost && counts_returns) ++number;
    }
    if (is_outermost && !counts_returns) ++number;
  }
}

// The width at which a terminal cut the lines in the middle of words, or zero.
std::size_t cutting_width(const std::vector<RawLine>& lines) {
  constexpr std::size_t kNarrowest = 40;
  constexpr std::size_t kWidest = 250;
  constexpr std::size_t kWord = 8;
  std::size_t widest = 0;
  for (const RawLine& line : lines) widest = std::max(widest, line.width);
  const auto count_from = [&](std::size_t least, std::size_t most) {
    return std::ranges::count_if(
        lines, [&](const RawLine& line) { return line.width >= least && line.width <= most; });
  };
  if (widest < kNarrowest || widest > kWidest) return 0;
  const auto full = count_from(widest, widest);
  // Wrapping between words leaves as many lines that are nearly full.
  return (full > 1 || widest == 80 || widest == 120) &&
                 full > count_from(widest - kWord, widest - 2)
             ? widest
             : 0;
}

// A line may have been wrapped between a secret and its name.
std::vector<SecretSpan> secrets_in_wrapped(std::string_view text, const SecretValues& known) {
  std::vector<SecretSpan> spans = find_secrets_in_log(text, known);
  for (const SecretSpan& span : find_secrets(replace_all(text, "\n", " "))) {
    const std::string_view secret = text.substr(span.begin, span.end - span.begin);
    if (!contains(secret, "\n") && looks_made_up(secret)) spans.push_back(span);
  }
  return spans;
}

}  // namespace

LogText::LogText(const std::vector<Passage>& passages) {
  for (const Passage& passage : passages) {
    std::vector<RawLine> lines;
    add_lines(passage.text, passage.first_line, true, lines);
    const std::size_t width = cutting_width(lines);
    bool is_cut = false;
    for (RawLine& line : lines) {
      if (is_cut && line.text.front() != ' ') text_.pop_back();
      // The rows of a table are of one width too.
      const bool is_row =
          contains(trim(line.text), "    ") || line.text.ends_with('|') || line.text.ends_with('+');
      is_cut = line.width == width && !line.text.ends_with(' ') && !is_row;
      plain_characters(line.text);
      const std::string_view text = trim(line.text);
      is_cut = is_cut && !text.empty();
      if (text.empty()) continue;
      line_numbers_.emplace_back(text_.size(), line.number);
      text_.append(text).push_back('\n');
    }
  }
}

std::string_view LogText::before(std::size_t position, std::size_t length) const {
  return at({position - std::min(position, length), position});
}

std::string_view LogText::after(std::size_t position, std::size_t length) const {
  return at({position, position + length});
}

LogLine LogText::quote(Span span) const {
  constexpr std::size_t kLead = 50;
  constexpr std::size_t kLongest = 240;
  const auto line = std::ranges::upper_bound(line_numbers_, span.begin, {},
                                             &std::pair<std::size_t, std::size_t>::first);
  std::size_t begin = span.begin == 0 ? 0 : text_.rfind('\n', span.begin - 1) + 1;
  std::size_t end = text_.find('\n', span.end - 1);
  std::string lead;
  if (end - begin > kLongest && span.begin - begin > kLead) {
    const std::size_t blank = text_.find(' ', span.begin - kLead);
    begin = std::min(blank + (blank < span.begin ? 1 : 0), span.begin);
    lead = "... ";
  }
  std::string tail;
  if (end - begin > kLongest) {
    const std::size_t blank = text_.rfind(' ', begin + kLongest);
    end = blank != std::string::npos && blank > span.begin ? blank
                                                           : std::min(span.end, begin + kLongest);
    tail = " ...";
  }
  // What marks a word as a secret may stand beyond the cut.
  constexpr std::size_t kAround = 4096;
  const std::size_t from = begin - std::min(begin, kAround);
  const std::string_view around = at({from, end + kAround});
  if (!secrets_) secrets_ = secret_values_in(text_);
  const std::string shown =
      without_spans(around, secrets_in_wrapped(around, *secrets_), begin - from, end - from);
  return {std::prev(line)->second, lead + replace_all(shown, "\n", " ") + tail};
}

}  // namespace kernfit::diagnose
