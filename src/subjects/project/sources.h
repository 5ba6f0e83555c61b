// The text files of a project, each read once, with edits that are held in memory.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "io/bytes.h"
#include "subjects/project/budget.h"
#include "subjects/project/traced.h"

namespace kernfit::subjects {

// The place is a file, with its line where there is one.
class SyntaxError : public ReadError {
 public:
  SyntaxError(std::string place, const std::string& cause)
      : ReadError(cause), place_(std::move(place)) {}
  const std::string& place() const { return place_; }

 private:
  std::string place_;
};

// A copy shares the files that have been read, and keeps them alive.
class Sources {
 public:
  // `root` is as the user typed it.
  explicit Sources(std::string root) : root_(std::move(root)) {}

  const std::string& root() const { return root_; }
  std::string shown(const std::string& path) const;

  // `path` is below the root. Null if there is no such file. Throws SyntaxError if it cannot be
  // read.
  const SourceFile* open(const std::string& path);
  bool has_file(const std::string& path) const;
  // A file, a folder or anything else.
  bool exists(const std::string& path) const;
  // With links followed: one in a repository may lead to any file of whoever checks it.
  bool holds(const std::string& path) const;
  void replace(const SourceFile& file, std::string text);
  const std::map<std::string, std::shared_ptr<const SourceFile>>& edited() const { return edited_; }

 private:
  using Files = std::map<std::string, std::shared_ptr<const SourceFile>>;
  struct Cache {
    Files files;
    std::size_t bytes = 0;
  };

  std::string root_;
  std::shared_ptr<Cache> read_ = std::make_shared<Cache>();
  Files edited_;
};

// Gives a text with classic Mac line ends the usual ones, and says whether it did.
bool convert_cr_ends(std::string& text);

// As in base/paths.h, except that the root is "" and not ".".
std::string resolve_path(std::string_view folder, std::string_view name);
std::string folder_of(std::string_view path);

}  // namespace kernfit::subjects
