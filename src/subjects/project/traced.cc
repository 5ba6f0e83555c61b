#include "subjects/project/traced.h"

#include <algorithm>

#include "base/text.h"
#include "io/text_stream.h"
#include "subjects/project/budget.h"

namespace kernfit::subjects {

SourceFile::SourceFile(std::string its_path, std::string as_shown, std::string its_text,
                       std::string its_mark)
    : path(std::move(its_path)),
      shown(std::move(as_shown)),
      text(std::move(its_text)),
      mark(std::move(its_mark)),
      line_end(contains(text, "\r\n") ? "\r\n" : "\n"),
      line_starts{0} {
  for (std::size_t at = 0; (at = text.find('\n', at) + 1) != 0;) line_starts.push_back(at);
}

std::string SourceFile::bytes() const {
  return io::encode_text(has_cr_ends ? replace_all(text, "\n", "\r") : text, mark);
}

std::size_t SourceFile::line_of(std::size_t offset) const {
  return std::ranges::upper_bound(line_starts, offset) - line_starts.begin() - 1;
}

Location SourceFile::place(std::size_t offset) const {
  return {shown, line_of(offset) + 1};
}

Traced::Traced(SourceSpan span) : Traced(span.text()) {
  if (!empty()) add_run({span.file, static_cast<std::uint32_t>(span.begin), 0});
}

void Traced::add_run(Run run) {
  const Run none;
  const Run& last = runs_.empty() ? none : runs_.back();
  if (last.file == run.file && last.alias == run.alias &&
      (run.file == nullptr || last.offset + (run.begin - last.begin) == run.offset))
    return;
  runs_.push_back(std::move(run));
}

std::size_t Traced::end_of_run(std::size_t index) const {
  return index + 1 < runs_.size() ? runs_[index + 1].begin : size();
}

Traced Traced::as_unknown() const {
  Traced value = unknown();
  if (!runs_.empty() && runs_.front().begin == 0) value.runs_ = {runs_.front()};
  return value;
}

std::string Traced::shown() const {
  std::string text = text_.substr(0, runs_.empty() ? size() : runs_.front().begin);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const Run& run = runs_[i];
    if (!run.is_private()) {
      text.append(text_, run.begin, end_of_run(i) - run.begin);
    } else if (i == 0 || !runs_[i - 1].is_private() || runs_[i - 1].alias != run.alias) {
      text += run.alias ? *run.alias : "...";
    }
  }
  return replace_all(text, {&kUnknown, 1}, "...");
}

bool Traced::is_private() const {
  return std::ranges::any_of(runs_, &Run::is_private);
}

Traced Traced::hidden_behind(const Traced& substitution) const {
  Traced hidden = *this;
  if (empty()) return hidden;
  const auto alias = std::make_shared<const std::string>(substitution.shown());
  if (runs_.empty() || runs_.front().begin != 0) hidden.runs_.insert(hidden.runs_.begin(), Run());
  for (Run& run : hidden.runs_) run.alias = alias;
  return hidden;
}

Traced Traced::sub(std::size_t begin, std::size_t length) const {
  Traced part;
  part.append(*this, begin, length);
  return part;
}

Traced Traced::sub(std::string_view part) const {
  return part.empty() ? Traced() : sub(part.data() - text_.data(), part.size());
}

Traced Traced::after(std::string_view separator) const {
  const std::size_t at = text_.find(separator);
  return at == std::string::npos ? Traced() : sub(at + separator.size());
}

Traced Traced::before(std::string_view separator) const {
  return sub(0, text_.find(separator));
}

Traced Traced::trimmed() const {
  return sub(trim(text_));
}

std::vector<Traced> Traced::split(std::string_view separators) const {
  std::vector<Traced> pieces;
  for (std::size_t at = 0; at < size();) {
    const std::size_t end = std::min(text_.find_first_of(separators, at), size());
    if (end > at) pieces.push_back(sub(at, end - at));
    require_at_most(pieces.size(), Budget::kStepsPerDeclaration, "words in one value");
    at = end + 1;
  }
  return pieces;
}

Traced& Traced::operator+=(const Traced& more) {
  append(more, 0, more.size());
  return *this;
}

void Traced::append(const Traced& from, std::size_t begin, std::size_t length) {
  if (begin >= from.size() || length == 0) return;
  length = std::min(length, from.size() - begin);
  std::size_t next =
      std::ranges::upper_bound(from.runs_, begin, {}, &Run::begin) - from.runs_.begin();
  Run first = next == 0 ? Run() : from.runs_[next - 1];
  first.offset += begin - first.begin;
  first.begin = size();
  add_run(std::move(first));
  for (; next < from.runs_.size() && from.runs_[next].begin < begin + length; ++next) {
    Run run = from.runs_[next];
    run.begin = size() + (run.begin - begin);
    add_run(std::move(run));
  }
  text_.append(from.text_, begin, length);
}

std::optional<SourceSpan> Traced::extent() const {
  if (empty() || runs_.empty() || runs_.front().begin != 0 || runs_.front().file == nullptr ||
      runs_.back().file != runs_.front().file)
    return std::nullopt;
  const SourceSpan whole{runs_.front().file, runs_.front().offset,
                         runs_.back().offset + (size() - runs_.back().begin)};
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const Run& run = runs_[i];
    const std::size_t end = end_of_run(i);
    const bool is_joint = run.file == nullptr && std::all_of(&text_[run.begin], &text_[end],
                                                             [](char byte) { return byte == ' '; });
    const bool goes_on = run.file == whole.file && (i == 0 || run.offset > whole.begin) &&
                         run.offset + (end - run.begin) <= whole.end;
    if (!is_joint && !goes_on) return std::nullopt;
  }
  return whole;
}

std::optional<SourceSpan> Traced::span() const {
  const std::optional<SourceSpan> whole = extent();
  return whole && whole->text() == text_ ? whole : std::nullopt;
}

Location Traced::place() const {
  const Run* first = find_first(runs_, [](const Run& run) { return run.file != nullptr; });
  return first == nullptr ? Location() : first->file->place(first->offset);
}

std::size_t offset_of(const SourceFile& file, std::size_t start, std::size_t line,
                      std::size_t column) {
  const std::size_t index = file.line_of(start) + line;
  if (index >= file.line_starts.size()) return file.text.size();
  if (line > 0) start = file.line_starts[index];
  return std::min(start + column, file.text.size());
}

Traced trace(const SourceFile& file, std::size_t offset, std::string_view value) {
  constexpr std::size_t kSlack = 64;
  constexpr std::size_t kLatestStart = 512;
  const std::string_view near =
      std::string_view(file.text).substr(offset, 2 * value.size() + kSlack);
  const auto untraced = [&](std::string_view text) {
    return file.is_private ? Traced(text).hidden_behind(Traced::unknown()) : Traced(text);
  };
  // Finds the longest start of the value that the file has literally. Escapes mostly come late, in
  // a marker, so the name and the version are still traced.
  for (std::size_t length = value.size(); length > 0;
       length = length > kSlack * 4 ? length / 2 : length - 1) {
    const std::string_view window = near.substr(0, kLatestStart + length);
    const std::size_t at = window.find(value.substr(0, length));
    if (at == std::string_view::npos) continue;
    return Traced(SourceSpan{&file, offset + at, offset + at + length}) +=
           untraced(value.substr(length));
  }
  return untraced(value);
}

}  // namespace kernfit::subjects
