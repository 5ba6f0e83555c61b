#include "subjects/project/sources.h"

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "io/text_stream.h"

namespace kernfit::subjects {
namespace {

// Gives a text with classic Mac line ends the usual ones, and says whether it did.
bool convert_cr_ends(std::string& text) {
  if (contains(text, "\n") || !contains(text, "\r")) return false;
  std::ranges::replace(text, '\r', '\n');
  return true;
}

}  // namespace

Sources::Sources(std::string root)
    : tree_(std::make_shared<io::DiskTree>()), root_(std::move(root)) {}

Sources::Sources(std::shared_ptr<const io::Tree> archive, std::string root)
    : tree_(std::move(archive)), root_(std::move(root)), is_archive_(true) {}

std::string Sources::locate(const std::string& path) const {
  return tidy_path(join_path(root_, path));
}

std::string Sources::shown(const std::string& path) const {
  if (path == typed_) return path;
  return is_archive_ ? tree_->shown(locate(path)) : locate(path);
}

std::optional<std::string> Sources::real_path(const std::string& path) const {
  const std::string root = tree_->real_path(locate("")).value_or("");
  const std::string real = tree_->real_path(locate(path)).value_or("");
  return is_within(real, root) ? std::optional(std::string(path_below(real, root))) : std::nullopt;
}

const SourceFile* Sources::open(const std::string& path) {
  constexpr std::size_t kMostMiB = 256;
  if (edited_.contains(path)) return edited_.at(path).get();
  if (read_->files.contains(path)) return read_->files.at(path).get();
  const std::optional<io::FileStatus> status = tree_->status(locate(path));
  if (!status || status->kind != io::FileKind::kFile) return nullptr;
  require_at_most(read_->bytes / kMiB, kMostMiB, "MiB in all the files that declare something");
  const std::string name = shown(path);
  std::string text;
  std::string mark;
  try {
    if (status->size > io::kLargestText) throw ReadError("it is larger than 32 MiB");
    text = io::decode_text(tree_->bytes(locate(path)).value_or(""), mark);
  } catch (const ReadError& error) {
    throw SyntaxError(name, error.what());
  }
  read_->bytes += text.size();
  if (text.find('\0') != std::string::npos) throw SyntaxError(name, "it is not text");
  const bool has_cr_ends = convert_cr_ends(text);
  const auto source = std::make_shared<SourceFile>(path, name, std::move(text), mark);
  source->has_cr_ends = has_cr_ends;
  source->is_private = !real_path(path);
  read_->bytes += source->line_starts.size() * sizeof(std::uint32_t);
  return read_->files.emplace(path, source).first->second.get();
}

std::optional<std::string> Sources::peek(const std::string& path, std::size_t most) const {
  try {
    std::string mark;
    std::string text = io::decode_text(tree_->head(locate(path), most).value_or(""), mark);
    convert_cr_ends(text);
    return text;
  } catch (const ReadError&) {
    return std::nullopt;
  }
}

void Sources::add_typed(const std::string& name, const std::string& bytes) {
  std::string mark;
  std::string text = io::decode_text(bytes, mark);
  convert_cr_ends(text);
  typed_ = name;
  read_->files[name] = std::make_shared<SourceFile>(name, name, std::move(text), mark);
}

void Sources::replace(const SourceFile& file, std::string text) {
  auto changed = std::make_shared<SourceFile>(file.path, file.shown, std::move(text), file.mark);
  changed->has_cr_ends = file.has_cr_ends;
  changed->is_private = file.is_private;
  edited_[changed->path] = changed;
}

std::string resolve_path(std::string_view folder, std::string_view name) {
  const std::string path = tidy_path(join_path(folder, name));
  return path == "." ? "" : path;
}

std::string folder_of(std::string_view path) {
  return contains(path, "/") ? parent_path(path) : "";
}

}  // namespace kernfit::subjects
