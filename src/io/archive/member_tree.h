#pragma once

#include <map>
#include <mutex>
#include <string>

#include "io/archive/members.h"
#include "io/tree.h"

namespace kernfit::io {

// The members of an archive as a tree. Links resolve within it, and never lead out.
class MemberTree final : public Tree {
 public:
  // `label` is the archive's own path or address.
  explicit MemberTree(std::string label) : label_(std::move(label)) {}

  // Several threads may add at once, but none may read meanwhile. A later member replaces an
  // earlier one of the same name. A file can be read only if it has `contents` or can be opened
  // later.
  void add(const Member& member, std::optional<std::string> contents);
  // Removes the path and everything below it.
  void remove(const std::string& path, bool keeps_folder);

  std::optional<FileStatus> status(const std::string& path) const override;
  std::optional<std::string> real_path(const std::string& path) const override;
  std::vector<Child> list(const std::string& folder) const override;
  std::optional<std::string> bytes(const std::string& path) const override;
  std::optional<std::string> head(const std::string& path, std::size_t most) const override;
  // "x.whl!/x/_C.so".
  std::string shown(const std::string& path) const override { return label_ + "!" + path; }

 private:
  struct Node {
    FileKind kind = FileKind::kFolder;
    std::uint64_t size = 0;
    std::optional<std::string> contents;  // a link's are its target
    std::function<std::unique_ptr<ByteStream>()> open;
  };

  const Node* find(const std::string& path) const;

  std::string label_;
  std::mutex adding_;
  std::map<std::string, Node> nodes_ = {{"/", {}}};
  std::size_t name_bytes_ = 0;
};

}  // namespace kernfit::io
