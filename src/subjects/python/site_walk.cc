#include "subjects/python/site_walk.h"

#include <deque>

#include "base/paths.h"
#include "base/text.h"
#include "formats/byte_search.h"
#include "subjects/binaries/library_names.h"

namespace kernfit::subjects {

namespace {

class PackageWalker {
 public:
  PackageWalker(const io::Tree& tree, const std::string& top,
                const std::function<bool(std::string_view)>& is_wanted, LinkedFiles& linked_files)
      : tree_(tree),
        top_(top),
        real_top_(tree.real_path(top).value_or(top)),
        is_wanted_(is_wanted),
        linked_files_(linked_files) {}

  Walk walk() {
    constexpr std::size_t kMostLinkedFiles = 2'000'000;
    const bool is_link = real_top_ != top_;
    visit({top_, is_link}, tree_.is_folder(top_) ? io::FileKind::kFolder : io::FileKind::kLink);
    for (; !pending_.empty(); pending_.pop_front()) {
      if (linked_files_ > kMostLinkedFiles)
        throw TooLarge("links to folders lead to over 2,000,000 files, at " + tree_.shown(top_));
      try {
        visit_children(pending_.front());
      } catch (const ReadError& error) {
        add_unreadable(pending_.front().path, error.what());
      }
    }
    return std::move(walk_);
  }

 private:
  struct Place {
    std::string path;
    bool is_behind_link = false;
  };

  void add_unreadable(const std::string& path, const std::string& reason) {
    walk_.unreadable.push_back({std::string(file_name(top_)), tree_.shown(path), reason});
  }

  void visit_children(const Place& folder) {
    for (const io::Child& child : tree_.list(folder.path)) {
      if (folder.is_behind_link) ++linked_files_;
      const bool is_hidden =
          child.name == "__pycache__" || (child.name.starts_with('.') && child.name != ".libs");
      if (!is_hidden && (child.kind != io::FileKind::kFile || is_wanted_(child.name))) {
        visit({join_path(folder.path, child.name), folder.is_behind_link}, child.kind);
      }
    }
  }

  // A link into the package leads to files that are walked anyway, and a link to a folder above it
  // would make a loop.
  bool leads_somewhere_new(const std::string& link) {
    const std::string real = tree_.real_path(link).value_or(real_top_);
    return !is_within(real, real_top_) && !is_within(real_top_, real) &&
           linked_.insert(real).second;
  }

  void visit(const Place& place, io::FileKind kind) {
    const std::string& path = place.path;
    if (kind == io::FileKind::kLink && tree_.is_folder(path)) {
      if (leads_somewhere_new(path)) pending_.push_back({path, true});
    } else if (kind == io::FileKind::kFolder) {
      pending_.push_back(place);
    } else if (is_wanted_(file_name(path))) {
      if (kind == io::FileKind::kFile || tree_.is_file(path)) {
        walk_.files.push_back(path);
      } else if (is_extension_module(file_name(path))) {
        add_unreadable(path, "a symbolic link to nothing, or not a regular file");
      }
    }
  }

  const io::Tree& tree_;
  const std::string& top_;
  std::string real_top_;
  const std::function<bool(std::string_view)>& is_wanted_;
  LinkedFiles& linked_files_;
  std::deque<Place> pending_;
  std::set<std::string> linked_;
  Walk walk_;
};

}  // namespace

Walk walk_package(const io::Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view)>& is_wanted,
                  LinkedFiles* linked_files) {
  LinkedFiles own = 0;
  return PackageWalker(tree, top, is_wanted, linked_files != nullptr ? *linked_files : own).walk();
}

std::vector<std::string> path_and_folders_above(std::string_view path) {
  std::vector<std::string> paths = {std::string(path)};
  while (paths.back() != "/" && contains(paths.back(), "/"))
    paths.push_back(parent_path(paths.back()));
  return paths;
}

std::set<std::string> find_in_sources(const Volume& volume, const std::vector<std::string>& tops,
                                      const std::set<std::string>& texts, std::size_t enough) {
  if (auto known = volume.known_in_sources(tops, texts)) return std::move(*known);
  const io::Tree& tree = volume.tree();
  // In bytes searched.
  std::int64_t budget = 2'000'000'000;
  constexpr std::size_t kCostOfReading = 8;
  const auto is_source = [](std::string_view name) { return name.ends_with(".py"); };
  std::set<std::string> found;
  for (const std::string& top : tops) {
    for (const std::string& file : walk_package(tree, top, is_source).files) {
      std::string source;
      try {
        source = tree.bytes(file).value_or("");
      } catch (const ReadError&) {
        return texts;
      }
      if ((budget -= source.size() * (texts.size() + kCostOfReading)) < 0) return texts;
      for (const std::string& text : texts) {
        if (formats::find_bytes(source, text) != std::string_view::npos) found.insert(text);
      }
      if (found.size() >= enough) return found;
    }
  }
  return found;
}

}  // namespace kernfit::subjects
