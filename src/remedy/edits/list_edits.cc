#include "remedy/edits/list_edits.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kernfit::remedy {
namespace {

// Where the item is written: the flag, or only its number if that comes from a variable.
std::optional<subjects::SourceSpan> source_of(const subjects::ListItem& item) {
  const std::optional<subjects::SourceSpan> whole = item.text.extent();
  return whole ? whole : item.number.span();
}

// What stands between two items, if it is only punctuation.
std::optional<std::string> between(const subjects::ListItem& first,
                                   const subjects::ListItem& second) {
  const std::optional<subjects::SourceSpan> a = source_of(first);
  const std::optional<subjects::SourceSpan> b = source_of(second);
  if (!a || !b || a->file != b->file || a->end >= b->begin) return std::nullopt;
  const std::string_view text = subjects::SourceSpan{a->file, a->end, b->begin}.text();
  return text.find_first_not_of(" \t\r\n\\;,'\"") == std::string_view::npos
             ? std::optional(std::string(text))
             : std::nullopt;
}

std::string new_item(const subjects::ArchList& list, const subjects::ListItem& model,
                     const CodeImage& image) {
  const subjects::SourceSpan span = *source_of(model);
  const Capability capability = image.arch.capability;
  std::string number =
      contains(model.number.str(), ".") ? capability.str() : std::to_string(capability.packed());
  if (list.syntax == subjects::ListSyntax::kTorch || list.syntax == subjects::ListSyntax::kCmake)
    return list_item_for(image, list.syntax) +
           (model.text.str().ends_with("-real") && image.kind == ImageKind::kCubin ? "-real" : "");
  if (list.syntax == subjects::ListSyntax::kNumbers || !model.text.extent()) return number;
  if (!contains(span.text(), "code=") || image.kind == ImageKind::kPtx ||
      !contains(span.text(), "sm_"))
    return list_item_for(image, subjects::ListSyntax::kNvcc);
  // Like its neighbour, which may be spread over two strings.
  std::string text = replace_all(span.text(), "compute_" + model.number.str(), "compute_" + number);
  for (const CodeImage& old : model.code)
    text = replace_all(text, sm_name(old.arch.capability), sm_name(capability));
  return text;
}

void append(const subjects::ArchList& list, const subjects::ListItem& last,
            const std::vector<CodeImage>& wanted, Edits& edits) {
  const subjects::SourceSpan span = *source_of(last);
  const std::string& whole = span.file->text;
  const char after = span.end < whole.size() ? whole[span.end] : '\n';
  const bool is_quoted = after == '"' || after == '\'';
  const bool is_values =
      list.syntax == subjects::ListSyntax::kTorch || list.syntax == subjects::ListSyntax::kCmake;
  std::optional<std::string> separator;
  for (std::size_t i = 1; i < list.items.size() && &list.items[i - 1] != &last; ++i)
    separator = between(list.items[i - 1], list.items[i]);
  if (!separator && list.items.size() > 1) separator = between(list.items[0], list.items[1]);
  const bool is_python = span.file->path.ends_with(".py") && !is_values;
  const bool needs_quotes = !separator && is_values && !is_quoted && span.text() == last.text.str();
  if (!separator && is_python) separator = is_quoted ? fmt::format("{0}, {0}", after) : ", ";
  std::string text;
  for (const CodeImage& image : wanted)
    text += separator.value_or(is_values ? ";" : " ") + new_item(list, last, image);
  if (needs_quotes) return edits.replace(span, fmt::format("\"{}{}\"", span.text(), text));
  edits.replace(subjects::SourceSpan{span.file, span.end, span.end}, text);
}

}  // namespace

std::string list_item_for(const CodeImage& image, subjects::ListSyntax syntax) {
  const Capability capability = image.arch.capability;
  const bool is_ptx = image.kind == ImageKind::kPtx;
  if (syntax == subjects::ListSyntax::kTorch) return capability.str() + (is_ptx ? "+PTX" : "");
  if (syntax == subjects::ListSyntax::kCmake)
    return std::to_string(capability.packed()) + (is_ptx ? "-virtual" : "");
  if (syntax == subjects::ListSyntax::kNumbers) return image.arch_name();
  return fmt::format("-gencode=arch=compute_{},code={}", capability.packed(), image.arch_name());
}

void edit_list(const subjects::ArchList& list, const std::vector<CodeImage>& wanted,
               const std::vector<const subjects::ListItem*>& unwanted, bool replaces,
               Edits& edits) {
  const auto is_unwanted = [&](const subjects::ListItem& item) {
    return std::ranges::count(unwanted, &item) > 0;
  };
  if (list.items.empty() || !std::ranges::all_of(list.items, [](const subjects::ListItem& item) {
        return source_of(item).has_value();
      }))
    return;
  const subjects::ListItem* last_kept = nullptr;
  for (const subjects::ListItem& item : list.items) {
    edits.name(*source_of(item));
    edits.name(item.number);
    if (!is_unwanted(item)) last_kept = &item;
  }
  if (replaces || last_kept == nullptr) {
    if (wanted.empty()) return;
    last_kept = &list.items.back();
    const subjects::SourceSpan span = *source_of(*last_kept);
    const bool is_shorthand =
        list.syntax == subjects::ListSyntax::kNvcc && !contains(last_kept->text.str(), "code=");
    if (is_shorthand)
      edits.replace(last_kept->number, std::to_string(wanted.front().arch.capability.packed()));
    if (!is_shorthand) edits.replace(span, new_item(list, *last_kept, wanted.front()));
    if (wanted.size() > 1) append(list, *last_kept, {wanted.begin() + 1, wanted.end()}, edits);
  } else if (!wanted.empty()) {
    append(list, *last_kept, wanted, edits);
  }
  for (const subjects::ListItem* item : unwanted) {
    if (item == last_kept) continue;
    // With the separator on the side of the items that stay.
    subjects::SourceSpan span = *source_of(*item);
    if (item < last_kept) span.end += between(*item, *(item + 1)).value_or("").size();
    if (item > last_kept) span.begin -= between(*(item - 1), *item).value_or("").size();
    edits.replace(span, "");
  }
}

}  // namespace kernfit::remedy
