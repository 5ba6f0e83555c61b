#include "readers/site_walk.h"

#include <algorithm>
#include <deque>
#include <set>

#include "files/paths.h"
#include "model/text.h"

namespace kernfit {

Walk walk_package(const Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view)>& is_wanted) {
  Walk walk;
  if (!tree.is_folder(top)) {
    if (is_wanted(file_name(top)) && tree.is_file(top)) walk.files.push_back(top);
    return walk;
  }
  const std::string real_top = tree.real_path(top).value_or(top);
  std::set<std::string> linked;
  // A link within the package leads to what is walked anyway, and one to above it to a loop.
  const auto leads_somewhere_new = [&](const std::string& link) {
    const std::string real = tree.real_path(link).value_or(real_top);
    return !is_within(real, real_top) && !is_within(real_top, real) && linked.insert(real).second;
  };
  const auto children_of = [&](const std::string& folder) {
    try {
      return tree.list(folder);
    } catch (const ReadError& error) {
      walk.unreadable.push_back({std::string(file_name(top)), tree.shown(folder), error.what()});
      return std::vector<Child>();
    }
  };
  for (std::deque<std::string> pending = {top}; !pending.empty(); pending.pop_front()) {
    for (const Child& child : children_of(pending.front())) {
      if (child.name == "__pycache__" || child.name.starts_with('.') != (child.name == ".libs"))
        continue;
      if (child.kind == FileKind::kFile && !is_wanted(child.name)) continue;
      const std::string path = join_path(pending.front(), child.name);
      const bool is_link = child.kind == FileKind::kLink;
      if (child.kind == FileKind::kFolder ||
          (is_link && tree.is_folder(path) && leads_somewhere_new(path))) {
        pending.push_back(path);
      } else if (is_wanted(child.name) && (child.kind == FileKind::kFile || tree.is_file(path))) {
        walk.files.push_back(path);
      }
    }
  }
  return walk;
}

bool sources_mention(const Tree& tree, const std::vector<std::string>& tops,
                     const std::vector<std::string>& texts) {
  const auto is_source = [](std::string_view name) { return name.ends_with(".py"); };
  for (const std::string& top : tops) {
    for (const std::string& file : walk_package(tree, top, is_source).files) {
      try {
        const std::string source = tree.bytes(file).value_or("");
        const auto is_there = [&](const std::string& text) { return contains(source, text); };
        if (std::any_of(texts.begin(), texts.end(), is_there)) return true;
      } catch (const ReadError&) {
        return true;  // it may, for all that is known
      }
    }
  }
  return false;
}

}  // namespace kernfit
