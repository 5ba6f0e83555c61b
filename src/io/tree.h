// A read-only tree of files, so that one reader serves this machine's disk and an archive alike.
// Paths are absolute within the tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/bytes.h"

namespace kernfit::io {

enum class FileKind : std::uint8_t { kFile, kFolder, kLink, kOther };

// Metadata and source files are far smaller than this.
inline constexpr std::size_t kLargestText = 32 * kMiB;

struct FileStatus {
  FileKind kind = FileKind::kFile;  // never a link
  std::uint64_t size = 0;
};

struct Child {
  std::string name;
  FileKind kind = FileKind::kFile;
};

// Several threads may read one tree at once.
class Tree {
 public:
  virtual ~Tree() = default;

  // These follow links, and give nothing for a path that leads nowhere.
  virtual std::optional<FileStatus> status(const std::string& path) const = 0;
  virtual std::optional<std::string> real_path(const std::string& path) const = 0;
  // The next three throw ReadError for something that exists and cannot be read.
  virtual std::vector<Child> list(const std::string& folder) const = 0;  // sorted by name
  virtual std::optional<std::string> bytes(const std::string& path) const = 0;
  // The first bytes of a file of any size.
  virtual std::optional<std::string> head(const std::string& path, std::size_t most) const = 0;

  // The path as the user would write it.
  virtual std::string shown(const std::string& path) const = 0;

  bool is_file(const std::string& path) const;
  bool is_folder(const std::string& path) const;
  // A text file's contents in UTF-8, without a byte order mark, and with "\n" ending its lines.
  std::optional<std::string> text(const std::string& path) const;
  // What exists and matches a shell pattern, sorted. Folders that cannot be listed are passed over.
  std::vector<std::string> glob(const std::string& pattern) const;
  // The same below a folder, whose own name is no pattern.
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern) const;
};

// This machine's files. Paths below the current folder are shown relative to it.
class DiskTree final : public Tree {
 public:
  DiskTree();

  std::optional<FileStatus> status(const std::string& path) const override;
  std::optional<std::string> real_path(const std::string& path) const override;
  std::vector<Child> list(const std::string& folder) const override;
  std::optional<std::string> bytes(const std::string& path) const override;
  std::optional<std::string> head(const std::string& path, std::size_t most) const override;
  std::string shown(const std::string& path) const override;

  const std::string& current_folder() const { return current_folder_; }
  std::string absolute(const std::string& path) const;

 private:
  std::string current_folder_;
};

}  // namespace kernfit::io
