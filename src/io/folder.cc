#include "io/folder.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <utility>

#include "io/file.h"

namespace kernfit::io {
namespace {

namespace fs = std::filesystem;

bool is_link(const std::string& path) {
  std::error_code ignored;
  return fs::is_symlink(fs::symlink_status(path, ignored));
}

bool links_to_own_ancestor(const std::string& link) {
  std::error_code error;
  const fs::path target = fs::canonical(link, error);
  const fs::path folder = fs::canonical(fs::path(link).parent_path(), error);
  return !error &&
         std::mismatch(target.begin(), target.end(), folder.begin(), folder.end()).first ==
             target.end();
}

class Walker {
 public:
  void walk(const std::string& subject) {
    const std::size_t first = found_.size();
    FolderEntry root;
    root.path = subject;
    root.is_subject = true;
    pending_.push_back(std::move(root));
    while (!pending_.empty()) {
      FolderEntry entry = std::move(pending_.front());
      pending_.pop_front();
      visit(std::move(entry));
    }
    std::sort(found_.begin() + static_cast<std::ptrdiff_t>(first), found_.end(),
              [](const FolderEntry& a, const FolderEntry& b) { return a.name < b.name; });
  }

  void exclude(const std::string& path) {
    if (const std::optional<os::FileStatus> status = os::status_of(path)) seen_.insert(status->id);
  }

  std::vector<FolderEntry> take() { return std::move(found_); }

 private:
  void visit(FolderEntry entry) {
    std::error_code error;
    const os::FileStatus status = os::status_of(entry.path, error).value_or(os::FileStatus());
    const bool is_folder = status.type == os::FileType::directory;
    if (error) {
      entry.is_broken_link = error == std::errc::no_such_file_or_directory && is_link(entry.path);
      entry.is_missing = error == std::errc::no_such_file_or_directory && !entry.is_broken_link;
      entry.problem =
          entry.is_broken_link ? "a symbolic link to nothing" : os::describe_error(error);
    } else if (is_folder && !entry.is_subject && is_link(entry.path) &&
               links_to_own_ancestor(entry.path)) {
      entry.problem = "a symbolic link loop: it leads to a folder that holds it";
    } else if (!seen_.insert(status.id).second) {
      return;
    } else if (is_folder) {
      entry.problem = queue_children(entry);
      if (entry.problem.empty()) return;
    } else if (status.type != os::FileType::regular) {
      entry.problem = describe_special_file(status.type);
    }
    entry.size = status.size;
    if (entry.is_subject) entry.name = fs::path(entry.path).filename();
    if (entry.name.empty()) entry.name = entry.path;
    found_.push_back(std::move(entry));
  }

  // Returns why the folder cannot be listed, or nothing.
  std::string queue_children(const FolderEntry& folder) {
    std::error_code error;
    std::vector<fs::directory_entry> children;
    for (fs::directory_iterator next(folder.path, error), end; !error && next != end;
         next.increment(error)) {
      children.push_back(*next);
    }
    std::sort(children.begin(), children.end());
    for (const fs::directory_entry& child : children) {
      FolderEntry entry;
      entry.path = child.path();
      entry.name = fs::path(folder.name) / child.path().filename();
      // Links wait for the end, so that real names are met first.
      std::error_code ignored;
      if (child.is_symlink(ignored)) {
        pending_.push_back(std::move(entry));
      } else {
        pending_.push_front(std::move(entry));
      }
    }
    return error ? os::describe_error(error) : "";
  }

  std::deque<FolderEntry> pending_;
  std::set<os::FileId> seen_;
  std::vector<FolderEntry> found_;
};

}  // namespace

std::vector<FolderEntry> list_files(const std::vector<std::string>& subjects,
                                    const std::vector<std::string>& excluded) {
  Walker walker;
  for (const std::string& path : excluded) walker.exclude(path);
  for (const std::string& subject : subjects) walker.walk(subject);
  return walker.take();
}

}  // namespace kernfit::io
