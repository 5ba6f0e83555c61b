#include "subjects/wheels/layered_tree.h"

#include <algorithm>
#include <map>

#include "base/paths.h"

namespace kernfit::subjects {

void LayeredTree::add(const std::string& path, std::uint64_t size, std::string text) {
  upper_.add({path, io::FileKind::kFile, size, "", nullptr}, std::move(text));
}

bool LayeredTree::is_hidden(const std::string& path) const {
  for (std::string part = path; !hidden_.empty() && part.size() > 1; part = parent_path(part)) {
    if (hidden_.contains(part)) return true;
  }
  return false;
}

// A path with ".." may lead from either tree into the other, and so may a link of the lower one.
std::pair<const io::Tree*, std::string> LayeredTree::locate(const std::string& path) const {
  if (lower_ == nullptr) return {&upper_, path};
  std::string tidy = tidy_path(path);
  if (upper_.status(tidy) || is_hidden(tidy)) return {&upper_, std::move(tidy)};
  const std::optional<std::string> real = lower_->real_path(path);
  if (!real) return {lower_, upper_.status(path.substr(0, path.find("/.."))) ? tidy : path};
  if (upper_.status(*real) || is_hidden(*real)) return {&upper_, *real};
  return {lower_, path};
}

std::optional<io::FileStatus> LayeredTree::status(const std::string& path) const {
  const auto [tree, own] = locate(path);
  return tree->status(own);
}

std::optional<std::string> LayeredTree::real_path(const std::string& path) const {
  const auto [tree, own] = locate(path);
  return tree->real_path(own);
}

std::vector<io::Child> LayeredTree::list(const std::string& folder) const {
  const std::optional<std::string> real = real_path(folder);
  if (!real) return {};
  std::map<std::string, io::FileKind> kinds;
  for (const io::Child& child : upper_.list(*real)) kinds.emplace(child.name, child.kind);
  if (lower_ != nullptr && !is_hidden(*real) && lower_->is_folder(*real)) {
    for (const io::Child& child : lower_->list(*real)) {
      if (!hidden_.contains(join_path(*real, child.name))) kinds.emplace(child.name, child.kind);
    }
  }
  std::vector<io::Child> children;
  children.reserve(kinds.size());
  for (const auto& [name, kind] : kinds) children.push_back({name, kind});
  return children;
}

std::optional<std::string> LayeredTree::bytes(const std::string& path) const {
  const auto [tree, own] = locate(path);
  return tree->bytes(own);
}

std::optional<std::string> LayeredTree::head(const std::string& path, std::size_t most) const {
  const auto [tree, own] = locate(path);
  return tree->head(own, most);
}

}  // namespace kernfit::subjects
