#include "readers/site_walk.h"

#include <deque>

#include "files/paths.h"
#include "formats/byte_search.h"
#include "model/text.h"
#include "readers/library_names.h"

namespace kernfit {

namespace {

class PackageWalker {
 public:
  PackageWalker(const Tree& tree, const std::string& top,
                const std::function<bool(std::string_view)>& is_wanted)
      : tree_(tree),
        top_(top),
        real_top_(tree.real_path(top).value_or(top)),
        is_wanted_(is_wanted) {}

  Walk walk() {
    visit(top_, tree_.is_folder(top_) ? FileKind::kFolder : FileKind::kLink);
    for (; !pending_.empty(); pending_.pop_front()) {
      try {
        visit_children(pending_.front());
      } catch (const ReadError& error) {
        add_unreadable(pending_.front(), error.what());
      }
    }
    return std::move(walk_);
  }

 private:
  void add_unreadable(const std::string& path, const std::string& reason) {
    walk_.unreadable.push_back({std::string(file_name(top_)), tree_.shown(path), reason});
  }

  void visit_children(const std::string& folder) {
    for (const Child& child : tree_.list(folder)) {
      const bool is_hidden =
          child.name == "__pycache__" || (child.name.starts_with('.') && child.name != ".libs");
      if (!is_hidden && (child.kind != FileKind::kFile || is_wanted_(child.name))) {
        visit(join_path(folder, child.name), child.kind);
      }
    }
  }

  // A link within the package leads to what is walked anyway, and one to above it to a loop.
  bool leads_somewhere_new(const std::string& link) {
    const std::string real = tree_.real_path(link).value_or(real_top_);
    return !is_within(real, real_top_) && !is_within(real_top_, real) &&
           linked_.insert(real).second;
  }

  void visit(const std::string& path, FileKind kind) {
    if (kind == FileKind::kLink && tree_.is_folder(path)) {
      if (leads_somewhere_new(path)) pending_.push_back(path);
    } else if (kind == FileKind::kFolder) {
      pending_.push_back(path);
    } else if (is_wanted_(file_name(path))) {
      if (kind == FileKind::kFile || tree_.is_file(path)) {
        walk_.files.push_back(path);
      } else if (is_extension_module(file_name(path))) {
        add_unreadable(path, "a symbolic link to nothing, or not a regular file");
      }
    }
  }

  const Tree& tree_;
  const std::string& top_;
  std::string real_top_;
  const std::function<bool(std::string_view)>& is_wanted_;
  std::deque<std::string> pending_;
  std::set<std::string> linked_;
  Walk walk_;
};

}  // namespace

Walk walk_package(const Tree& tree, const std::string& top,
                  const std::function<bool(std::string_view)>& is_wanted) {
  return PackageWalker(tree, top, is_wanted).walk();
}

std::set<std::string> find_in_sources(const Tree& tree, const std::vector<std::string>& tops,
                                      const std::set<std::string>& texts, std::size_t enough) {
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
        if (find_bytes(source, text) != std::string_view::npos) found.insert(text);
      }
      if (found.size() >= enough) return found;
    }
  }
  return found;
}

}  // namespace kernfit
