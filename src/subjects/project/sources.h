// The text files of a project, each read once, with edits that are held in memory.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/tree.h"
#include "model/location.h"
#include "subjects/project/budget.h"
#include "subjects/project/traced.h"

namespace kernfit::subjects {

// The place is a file, with its line where there is one.
class SyntaxError : public ReadError {
 public:
  SyntaxError(Location place, const std::string& cause)
      : ReadError(cause), place_(std::move(place)) {}
  const Location& place() const { return place_; }

 private:
  Location place_;
};

// Paths are relative to the project's root. A copy shares the files that have been read, and keeps
// them alive.
class Sources {
 public:
  // A folder on this machine, as the user typed it.
  explicit Sources(std::string root);
  // A folder in an archive.
  Sources(std::shared_ptr<const io::Tree> archive, std::string root);

  const io::Tree& tree() const { return *tree_; }
  bool is_archive() const { return is_archive_; }
  // The path within the tree.
  std::string locate(const std::string& path) const;
  // As the user would type it.
  std::string shown(const std::string& path) const;

  bool has_file(const std::string& path) const { return tree_->is_file(locate(path)); }
  // A file, a folder or anything else.
  bool exists(const std::string& path) const { return tree_->status(locate(path)).has_value(); }
  // With links followed, since one in a repository may lead to any file of whoever checks it.
  // Nothing for a path that leads nowhere, or out of the project.
  std::optional<std::string> real_path(const std::string& path) const;

  // Null if there is no such file. Throws SyntaxError if it cannot be read.
  const SourceFile* open(const std::string& path);
  // The start of a file as text, which is not kept. Nothing if it cannot be read.
  std::optional<std::string> peek(const std::string& path, std::size_t most) const;
  // A text that no file holds. It is shown by this name alone.
  void add_typed(const std::string& name, const std::string& bytes);
  void replace(const SourceFile& file, std::string text);
  const std::map<std::string, std::shared_ptr<const SourceFile>>& edited() const { return edited_; }

 private:
  using Files = std::map<std::string, std::shared_ptr<const SourceFile>>;
  struct Cache {
    Files files;
    std::size_t bytes = 0;
  };

  std::shared_ptr<const io::Tree> tree_;
  std::string root_;
  bool is_archive_ = false;
  std::optional<std::string> typed_;
  std::shared_ptr<Cache> read_ = std::make_shared<Cache>();
  Files edited_;
};

// As in base/paths.h, except that the root is "" and not ".".
std::string resolve_path(std::string_view folder, std::string_view name);
std::string folder_of(std::string_view path);

}  // namespace kernfit::subjects
