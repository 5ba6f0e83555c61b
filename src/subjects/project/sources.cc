#include "subjects/project/sources.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/paths.h"
#include "base/text.h"
#include "io/file.h"
#include "io/text_stream.h"

namespace kernfit::subjects {

std::string Sources::shown(const std::string& path) const {
  return (std::filesystem::path(root_) / path).lexically_normal();
}

bool Sources::has_file(const std::string& path) const {
  std::error_code ignored;
  return path.size() < PATH_MAX && std::filesystem::is_regular_file(shown(path), ignored);
}

bool Sources::exists(const std::string& path) const {
  std::error_code ignored;
  return path.size() < PATH_MAX && std::filesystem::exists(shown(path), ignored);
}

bool Sources::holds(const std::string& path) const {
  std::error_code ignored;
  return is_within(std::filesystem::canonical(shown(path), ignored).string(),
                   std::filesystem::canonical(shown("."), ignored).string());
}

const SourceFile* Sources::open(const std::string& path) {
  constexpr std::size_t kLargest = 32 * kMiB;
  constexpr std::size_t kMostMiB = 256;
  if (edited_.contains(path)) return edited_.at(path).get();
  if (read_->files.contains(path)) return read_->files.at(path).get();
  if (!has_file(path)) return nullptr;
  require_at_most(read_->bytes / kMiB, kMostMiB, "MiB in all the files that declare something");
  const std::string name = shown(path);
  std::string text;
  std::string mark;
  try {
    const io::File file(name);
    if (file.size() > kLargest) throw ReadError("it is larger than 32 MiB");
    text = io::decode_text(file.read({0, file.size()}, "its text"), mark);
  } catch (const ReadError& error) {
    throw SyntaxError(name, error.what());
  }
  read_->bytes += text.size();
  if (text.find('\0') != std::string::npos) throw SyntaxError(name, "it is not text");
  const bool has_cr_ends = convert_cr_ends(text);
  const auto source = std::make_shared<SourceFile>(path, name, std::move(text), mark);
  source->has_cr_ends = has_cr_ends;
  source->is_private = !holds(path);
  read_->bytes += source->line_starts.size() * sizeof(std::uint32_t);
  return read_->files.emplace(path, source).first->second.get();
}

void Sources::replace(const SourceFile& file, std::string text) {
  auto changed = std::make_shared<SourceFile>(file.path, file.shown, std::move(text), file.mark);
  changed->has_cr_ends = file.has_cr_ends;
  changed->is_private = file.is_private;
  edited_[changed->path] = changed;
}

bool convert_cr_ends(std::string& text) {
  if (contains(text, "\n") || !contains(text, "\r")) return false;
  std::ranges::replace(text, '\r', '\n');
  return true;
}

std::string resolve_path(std::string_view folder, std::string_view name) {
  const std::string path = tidy_path(join_path(folder, name));
  return path == "." ? "" : path;
}

std::string folder_of(std::string_view path) {
  return contains(path, "/") ? parent_path(path) : "";
}

}  // namespace kernfit::subjects
