#include "fix/edits.h"

#include <algorithm>

namespace kernfit {

void Edits::replace(const Traced& old, const std::string& text) {
  if (old == text) return;
  // What the two have in common may be written elsewhere, as the "cu" of cu${CUDA}.
  const std::size_t same = std::ranges::mismatch(old.str(), text).in1 - old.str().begin();
  for (std::size_t kept = 0; kept <= same && kept < old.size(); ++kept) {
    if (const std::optional<SourceSpan> span = old.sub(kept).span())
      return replace(*span, text.substr(kept));
  }
}

void Edits::insert_after(const Traced& anchor, const std::string& text) {
  if (const std::optional<SourceSpan> last = anchor.sub(anchor.size() - 1).span())
    replace(SourceSpan{last->file, last->end, last->end}, text);
}

void Edits::insert_line_before(const Traced& anchor, const std::string& text) {
  const std::optional<SourceSpan> first = anchor.sub(0, 1).span();
  if (!first) return;
  const std::string& whole = first->file->text;
  const std::size_t begin = first->begin == 0 ? 0 : whole.rfind('\n', first->begin - 1) + 1;
  const std::string lead = whole.substr(begin, whole.find_first_not_of(" \t-", begin) - begin);
  replace(SourceSpan{first->file, begin, begin}, lead + text + std::string(first->file->line_end));
}

std::optional<Project> Edits::apply(const Project& project, const Knowledge& knowledge) const {
  std::map<const SourceFile*, std::vector<Edit>> by_file;
  for (const Edit& edit : edits_) {
    if (edit.span.text() != edit.text && !edit.span.file->path.ends_with(".lock"))
      by_file[edit.span.file].push_back(edit);
  }
  if (by_file.empty()) return std::nullopt;
  Project edited = project;
  for (auto& [file, edits] : by_file) {
    std::ranges::stable_sort(
        edits, {}, [](const Edit& edit) { return std::pair(edit.span.begin, edit.span.end); });
    std::string text;
    std::size_t done = 0;
    const Edit* previous = nullptr;
    for (const Edit& edit : edits) {
      if (previous != nullptr && previous->span.begin == edit.span.begin &&
          previous->text == edit.text)
        continue;
      if (edit.span.begin < done) return std::nullopt;
      text += file->text.substr(done, edit.span.begin - done) + edit.text;
      done = edit.span.end;
      previous = &edit;
    }
    edited.sources.replace(*file, text + file->text.substr(done));
  }
  read_again(edited, knowledge);
  return edited;
}

}  // namespace kernfit
