#include "remedy/edits/removal.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>

#include "base/text.h"

namespace kernfit::remedy {
namespace {

constexpr const char* kBlanks = " \t\r";
constexpr const char* kGaps = " \t\r\n\\";

// Whether the words after "install" name anything to install.
bool names_a_package(std::string_view arguments) {
  static const RE2 kWord(R"([\s\\"',\[\]]*([^\s\\"',\[\]]+))");
  static const RE2 kLeavesNext(
      "-[Uqre]|--(upgrade|quiet|user|system|pre|no-deps|no-cache(-dir)?)|--.*=.*|[^-].*");
  re2::StringPiece rest(arguments.data(), arguments.size());
  bool is_free = true;
  for (std::string word; RE2::Consume(&rest, kWord, &word);) {
    if (is_free && std::isalpha(static_cast<unsigned char>(word.front())) != 0) return true;
    is_free = RE2::FullMatch(word, kLeavesNext);
  }
  return false;
}

// Removes pins from the last to the first, so that each removal sees which neighbours remain.
class Eraser {
 public:
  Eraser(const subjects::SourceFile& file, FileSyntax syntax)
      : file_(file), syntax_(syntax), text_(file.text), origins_(text_.size()) {
    std::iota(origins_.begin(), origins_.end(), 0);
  }

  // Gives all that the requirement consists of.
  subjects::SourceSpan remove(const WrittenPin& pin) {
    budget_.charge_bytes(text_.size() / 4);
    const subjects::SourceSpan item = with_quotes_and_marker(pin.whole);
    if (!remove_item(item.begin, item.end, item.begin < pin.whole.begin))
      erase(pin.specifier.begin, pin.specifier.end);
    return item;
  }

  void add_to(Edits& edits) const {
    std::size_t next = 0;
    for (const std::size_t origin : origins_) {
      if (origin > next) edits.replace(subjects::SourceSpan{&file_, next, origin}, "");
      next = origin + 1;
    }
    if (next < file_.text.size())
      edits.replace(subjects::SourceSpan{&file_, next, file_.text.size()}, "");
  }

 private:
  char at(std::size_t index) const { return index < text_.size() ? text_[index] : '\n'; }
  std::size_t skip(std::size_t from, const char* bytes) const {
    return std::min(text_.find_first_not_of(bytes, from), text_.size());
  }
  // The start of the run of these bytes that ends at `from`.
  std::size_t skip_back(std::size_t from, const char* bytes) const {
    return from == 0 ? 0 : text_.find_last_not_of(bytes, from - 1) + 1;
  }
  std::size_t line_start(std::size_t index) const {
    return index == 0 ? 0 : text_.rfind('\n', index - 1) + 1;
  }
  std::size_t next_line(std::size_t index) const {
    return std::min(text_.find('\n', index), text_.size() - 1) + 1;
  }
  std::string_view between(std::size_t from, std::size_t to) const {
    return std::string_view(text_).substr(from, to - from);
  }
  void erase(std::size_t begin, std::size_t end) {
    text_.erase(begin, end - begin);
    origins_.erase(origins_.begin() + begin, origins_.begin() + end);
  }

  bool is_line_of_list(std::size_t begin) const {
    const std::string_view lead = trim(between(line_start(begin), begin));
    return syntax_ == FileSyntax::kLines ? lead.empty()
                                         : syntax_ == FileSyntax::kYaml && lead == "-";
  }

  subjects::SourceSpan with_quotes_and_marker(subjects::SourceSpan span) const {
    const char quote = at(span.begin - 1);
    const bool has_marker = at(skip(span.end, kBlanks)) == ';';
    if (quote == '"' || quote == '\'') {
      std::size_t end = span.end;
      while (has_marker && at(end) != quote && at(end) != '\n') end += at(end) == '\\' ? 2 : 1;
      return at(end) == quote ? subjects::SourceSpan{&file_, span.begin - 1, end + 1} : span;
    }
    if (has_marker && (syntax_ == FileSyntax::kLines || syntax_ == FileSyntax::kYaml)) {
      const char* ends = is_line_of_list(span.begin) ? "#\n" : "#\n,]";
      span.end = skip_back(std::min(text_.find_first_of(ends, span.end), text_.size()), kBlanks);
    }
    return span;
  }

  bool remove_item(std::size_t begin, std::size_t end, bool is_quoted) {
    if (is_line_of_list(begin)) return remove_line_of_list(begin, end);
    const bool is_data = syntax_ == FileSyntax::kToml || syntax_ == FileSyntax::kYaml ||
                         (syntax_ == FileSyntax::kPython && is_quoted);
    if (!is_data && !has_other_arguments(begin, end)) return false;
    const char after = at(skip(end, kGaps));
    if (after == ',' || after == ']' || is_data) return remove_from_commas(begin, end);
    remove_word(begin, end);
    return true;
  }

  // With the line, if nothing else is on it.
  void erase_with_blanks(std::size_t begin, std::size_t end) {
    const std::size_t next = skip(end, kBlanks);
    const bool is_first = skip_back(begin, kBlanks) == line_start(begin);
    const bool goes_on = at(next) == '\\' && at(skip(next + 1, kBlanks)) == '\n';
    if (is_first && (at(next) == '\n' || goes_on)) return erase(line_start(begin), next_line(end));
    if (at(next) == '\n') return erase(skip_back(begin, kBlanks), end);
    erase(begin, next);
  }

  bool remove_line_of_list(std::size_t begin, std::size_t end) {
    const char after = at(skip(end, kBlanks));
    if (after != '\n' && after != '#') return false;
    const std::size_t start = line_start(begin);
    const std::string_view lead = between(start, begin);
    const bool has_sibling =
        (start > 0 && between(line_start(start - 1), start).starts_with(lead)) ||
        between(next_line(end), text_.size()).starts_with(lead);
    if (syntax_ == FileSyntax::kYaml && !has_sibling) return false;
    erase_with_blanks(skip(start, kBlanks), end);
    return true;
  }

  bool remove_from_commas(std::size_t begin, std::size_t end) {
    const std::size_t after = skip(end, kGaps);
    const std::size_t before = skip_back(begin, kGaps);
    const char opener = at(before - 1);
    // If a comment comes before the item, the comma that separates them is not next to it.
    if (opener != ',' && opener != '[' && opener != '(' &&
        skip_back(begin, kBlanks) != line_start(begin))
      return false;
    if (at(after) == ',') {
      erase_with_blanks(begin, after + 1);
      return true;
    }
    if (opener != ',' || !contains("])#", between(after, after + 1))) return false;
    // JSON allows no comma at the end, and a tuple of one needs it.
    if (syntax_ == FileSyntax::kDockerfile ||
        (at(after) == ']' && !contains(between(before, begin), "\n"))) {
      erase(before - 1, end);
    } else {
      erase_with_blanks(begin, end);
    }
    return true;
  }

  // The last byte of a command, or of the list that holds it.
  bool ends_command(std::size_t index) const {
    if (at(index) == '\n')
      return index >= text_.size() || at(skip_back(index, kBlanks) - 1) != '\\';
    return contains("&|;#", between(index, index + 1));
  }

  bool has_other_arguments(std::size_t begin, std::size_t end) const {
    static const RE2 kInstall(R"((?s).*?\binstall["'\s](.*))");
    std::size_t first = begin;
    while (first > 0 && !ends_command(first - 1)) --first;
    std::size_t last = end;
    while (!ends_command(last)) ++last;
    std::string earlier;
    return RE2::FullMatch(std::string(between(first, begin)), kInstall, &earlier) &&
           names_a_package(earlier + " " + std::string(between(end, last)));
  }

  void remove_word(std::size_t begin, std::size_t end) {
    const bool is_first = skip_back(begin, kBlanks) == line_start(begin);
    // The backslash that led to a command's last line goes with it.
    if (!is_first || at(skip(end, kBlanks)) == '\n') return erase(skip_back(begin, kGaps), end);
    erase_with_blanks(begin, end);
  }

  const subjects::SourceFile& file_;
  FileSyntax syntax_;
  std::string text_;
  std::vector<std::uint32_t> origins_;  // of each byte that is left
  subjects::Budget budget_;
};

}  // namespace

void remove_pins(std::vector<WrittenPin> pins, const subjects::Project& project, Edits& edits) {
  std::map<const subjects::SourceFile*, std::map<std::size_t, WrittenPin, std::greater<>>> by_file;
  for (WrittenPin& pin : pins) by_file[pin.whole.file].emplace(pin.whole.begin, std::move(pin));
  for (const auto& [file, own] : by_file) {
    Eraser eraser(*file, syntax_of(*file, project));
    for (const auto& [begin, pin] : own) edits.name(eraser.remove(pin));
    eraser.add_to(edits);
  }
}

}  // namespace kernfit::remedy
