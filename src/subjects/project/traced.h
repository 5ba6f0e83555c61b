// Text that knows where each of its characters was written, through any quoting and substitution.
// That gives every fact its line, and lets a fix edit a variable where it is defined.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "model/location.h"

namespace kernfit::subjects {

struct SourceFile {
  SourceFile(std::string its_path, std::string as_shown, std::string its_text,
             std::string its_mark);

  std::string path;   // below the project's root
  std::string shown;  // as the user would type it
  std::string text;   // as UTF-8
  std::string mark;   // the byte-order mark that it had
  std::string_view line_end;
  std::vector<std::uint32_t> line_starts;
  bool has_cr_ends = false;  // which `text` has as LF
  bool is_private = false;   // it lies outside the project, so it is never quoted

  // The text in its original encoding and line ends.
  std::string bytes() const;
  // Lines count from zero.
  std::size_t line_of(std::size_t offset) const;
  // "Dockerfile:12".
  Location place(std::size_t offset) const;
};

struct SourceSpan {
  const SourceFile* file = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view text() const { return std::string_view(file->text).substr(begin, end - begin); }
};

class Traced {
 public:
  // Stands for a value that only running the build can tell.
  static constexpr char kUnknown = '\x01';

  Traced() = default;
  // Text that no file holds.
  explicit Traced(std::string_view text) : text_(text) {}
  explicit Traced(SourceSpan span);
  explicit Traced(const SourceFile& file) : Traced(SourceSpan{&file, 0, file.text.size()}) {}
  static Traced unknown() { return Traced(std::string_view(&kUnknown, 1)); }

  // An unknown value that keeps the place of this text, which computes it.
  Traced as_unknown() const;

  const std::string& str() const { return text_; }
  bool empty() const { return text_.empty(); }
  std::size_t size() const { return text_.size(); }
  // The number of places that its characters come from.
  std::size_t run_count() const { return runs_.size(); }
  // The memory that a copy takes.
  std::size_t bytes() const { return sizeof(Traced) + size() + runs_.size() * sizeof(Run); }
  char operator[](std::size_t index) const { return index < size() ? text_[index] : '\0'; }
  bool operator==(std::string_view text) const { return text_ == text; }
  bool is_known() const { return text_.find(kUnknown) == std::string::npos; }
  // For people, with "..." for what is not known, and without what is private.
  std::string shown() const;
  bool is_private() const;
  // The same text, which is shown as the substitution that gave it.
  Traced hidden_behind(const Traced& substitution) const;

  Traced sub(std::size_t begin, std::size_t length = std::string::npos) const;
  // `part` is a view into str().
  Traced sub(std::string_view part) const;
  Traced after(std::string_view separator) const;   // empty if there is none
  Traced before(std::string_view separator) const;  // all if there is none
  Traced trimmed() const;
  // Without the empty pieces. Throws OverLimit if there are millions.
  std::vector<Traced> split(std::string_view separators) const;
  Traced& operator+=(const Traced& more);
  void append(const Traced& from, std::size_t begin, std::size_t length = 1);

  // Nothing unless it stands in a file just as it is.
  std::optional<SourceSpan> span() const;
  // From its first character to its last, with whatever lies between them in the file.
  std::optional<SourceSpan> extent() const;
  // The place of its first character that a file holds; empty if there is none.
  Location place() const;

 private:
  // Characters that follow each other in a file, or that no file holds. It ends at the next run.
  struct Run {
    const SourceFile* file = nullptr;
    std::uint32_t offset = 0;                            // in the file
    std::uint32_t begin = 0;                             // in the text
    std::shared_ptr<const std::string> alias = nullptr;  // what is shown in its place

    bool is_private() const { return alias || (file != nullptr && file->is_private); }
  };

  void add_run(Run run);
  std::size_t end_of_run(std::size_t index) const;

  std::string text_;
  std::vector<Run> runs_;  // no file holds what precedes the first
};

// The offset of a parser's line and column, which count from zero at `start`.
std::size_t offset_of(const SourceFile& file, std::size_t start, std::size_t line,
                      std::size_t column);

// A string that a parser has read from that offset on, with its escapes undone.
Traced trace(const SourceFile& file, std::size_t offset, std::string_view value);

}  // namespace kernfit::subjects
