#pragma once

#include <set>
#include <string>

#include "io/archive/member_tree.h"

namespace kernfit::subjects {

// Files that exist only in memory, over those of another tree, of which some may be hidden.
class LayeredTree : public io::Tree {
 public:
  // `lower` may be null.
  explicit LayeredTree(const io::Tree* lower) : lower_(lower) {}

  void add(const std::string& path, std::uint64_t size, std::string text);
  // A file or a folder of the lower tree, by its real path.
  void hide(std::string path) { hidden_.insert(std::move(path)); }
  // Whether it is for the lower tree to say what is there.
  bool is_lower(const std::string& path) const { return locate(path).first != &upper_; }

  std::optional<io::FileStatus> status(const std::string& path) const override;
  std::optional<std::string> real_path(const std::string& path) const override;
  std::vector<io::Child> list(const std::string& folder) const override;
  std::optional<std::string> bytes(const std::string& path) const override;
  std::optional<std::string> head(const std::string& path, std::size_t most) const override;

 private:
  bool is_hidden(const std::string& path) const;
  // The tree that answers for a path, and the path as that tree knows it.
  std::pair<const io::Tree*, std::string> locate(const std::string& path) const;

  io::MemberTree upper_{""};
  const io::Tree* lower_;
  std::set<std::string> hidden_;
};

}  // namespace kernfit::subjects
