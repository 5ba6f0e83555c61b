// Changes to a project's text, held in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remedy/edits/project_text.h"

namespace kernfit::remedy {

class Edits {
 public:
  // Marks text that the fix is about. No other text may change (remedy/output/guard.h).
  void name(const subjects::Traced& text);
  void name(subjects::SourceSpan span) { named_.push_back(span); }
  // Marks the image in the same way, with every name that holds its CUDA release.
  void name_image(const subjects::Traced& reference);

  // Replaces text where it was written, which may be a variable's definition. Text that is pieced
  // together from several places, or comes from the command line, stays as it is: judging the
  // result shows whether that matters.
  void replace(const subjects::Traced& old, const std::string& text);
  void replace(subjects::SourceSpan span, std::string text) {
    edits_.push_back({span, std::move(text)});
  }
  void insert_after(const subjects::Traced& anchor, const std::string& text);
  // More words of a command, which may be written as a list of strings.
  void insert_words_after(const subjects::Traced& anchor, const Texts& words);
  // A line of its own above the anchor's, with the same indent.
  void insert_line_before(const subjects::Traced& anchor, const std::string& text);
  // In a YAML list of either style.
  void insert_item_before(const subjects::Traced& anchor, const std::string& text);
  void insert_item_after(const subjects::Traced& anchor, const std::string& text);

  // Forbids these edits. If it is called again, the first reason is kept.
  void refuse(const std::string& why);
  // Why they must not be made, or empty.
  const std::string& refusal() const { return refusal_; }

  // The place where a variable that they change serves something else, or empty.
  std::string find_shared_variable(const SourceFiles& files) const;

  // Nothing if there are none, if they contradict each other, or if they are refused, as they are
  // for changing more than is named.
  std::optional<subjects::Project> apply(const subjects::Project& project,
                                         const Knowledge& knowledge);

 private:
  struct Edit {
    subjects::SourceSpan span;
    std::string text;
  };

  void insert(const subjects::SourceFile* file, std::size_t at, std::string text) {
    replace(subjects::SourceSpan{file, at, at}, std::move(text));
  }

  std::vector<Edit> edits_;
  std::vector<subjects::SourceSpan> named_;
  bool names_image_ = false;
  std::string refusal_;
};

// Whether a dash, and nothing else, stands before it on its line.
bool is_block_item(const subjects::SourceSpan& item);

}  // namespace kernfit::remedy
