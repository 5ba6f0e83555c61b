#include "io/archive/member_tree.h"

#include "base/paths.h"

namespace kernfit::io {

void MemberTree::add(const Member& member, std::optional<std::string> contents) {
  if (member.path == "/") return;
  if (member.kind == FileKind::kLink) contents = member.link_target;
  const std::lock_guard lock(adding_);
  nodes_[member.path] = {member.kind, member.size, std::move(contents), member.open_later};
  name_bytes_ += member.link_target.size();
  // Archives need not list their folders.
  for (std::string folder = parent_path(member.path); nodes_.try_emplace(folder).second;
       folder = parent_path(folder)) {
    name_bytes_ += folder.size() + sizeof(Node);
  }
  if (name_bytes_ > 96 * kMiB) throw ArchiveError("too large: it has too many folders and links");
}

void MemberTree::remove(const std::string& path, bool keeps_folder) {
  const std::string start = join_path(path, "");
  auto below = nodes_.upper_bound(start);
  while (below != nodes_.end() && below->first.starts_with(start)) below = nodes_.erase(below);
  if (!keeps_folder && path != "/") nodes_.erase(path);
}

std::optional<std::string> MemberTree::real_path(const std::string& path) const {
  constexpr int kMostLinks = 40;
  int links = 0;
  std::string real = "/";
  std::string rest = path;
  while (!rest.empty()) {
    const std::string step = rest.substr(0, rest.find('/'));
    rest.erase(0, step.size() + 1);
    if (step.empty() || step == ".") continue;
    const std::string next = step == ".." ? parent_path(real) : join_path(real, step);
    const auto node = nodes_.find(next);
    if (node == nodes_.end()) return std::nullopt;
    if (node->second.kind != FileKind::kLink) {
      real = next;
      continue;
    }
    const std::string& target = *node->second.contents;
    if (++links > kMostLinks || target.empty()) return std::nullopt;
    if (target.starts_with('/')) real = "/";
    rest.insert(0, target + "/");
  }
  return real;
}

const MemberTree::Node* MemberTree::find(const std::string& path) const {
  const std::optional<std::string> real = real_path(path);
  return real ? &nodes_.at(*real) : nullptr;
}

std::optional<FileStatus> MemberTree::status(const std::string& path) const {
  const Node* node = find(path);
  return node != nullptr ? std::optional(FileStatus{node->kind, node->size}) : std::nullopt;
}

std::vector<Child> MemberTree::list(const std::string& folder) const {
  const std::optional<std::string> real = real_path(folder);
  if (!real) return {};
  const std::string start = join_path(*real, "");
  std::vector<Child> children;
  for (auto node = nodes_.upper_bound(start);
       node != nodes_.end() && node->first.starts_with(start);) {
    const std::size_t slash = node->first.find('/', start.size());
    if (slash == std::string::npos) {
      children.push_back({node->first.substr(start.size()), node->second.kind});
      ++node;
    } else {
      node = nodes_.lower_bound(node->first.substr(0, slash) + static_cast<char>('/' + 1));
    }
  }
  return children;
}

std::optional<std::string> MemberTree::bytes(const std::string& path) const {
  const Node* node = find(path);
  if (node == nullptr) return std::nullopt;
  if (node->contents) return node->contents;
  if (node->kind != FileKind::kFile) throw ReadError("not a regular file");
  if (!node->open) throw ReadError("too large to be kept while the archive is read; unpack it");
  return read_whole(*node->open());
}

std::optional<std::string> MemberTree::head(const std::string& path, std::size_t most) const {
  const Node* node = find(path);
  if (node != nullptr && node->contents) return node->contents->substr(0, most);
  if (node == nullptr || node->kind != FileKind::kFile || !node->open) return bytes(path);
  return read_start(*node->open(), most);
}

}  // namespace kernfit::io
