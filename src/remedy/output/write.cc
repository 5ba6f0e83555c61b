// A file is replaced by renaming a finished copy over it, which a crash cannot leave half done.
// Where the copy cannot be made its equal, as for another user's file or one with hard links, the
// file is overwritten instead, and put back if anything fails.
#include "remedy/output/write.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/paths.h"
#include "base/text.h"
#include "io/file.h"

namespace kernfit::remedy {
namespace {

[[noreturn]] void refuse(const std::string& path, const std::string& why) {
  throw std::runtime_error(path + ": " + why + "; nothing was changed");
}

// Gives the number of bytes that were written; errno says why, if those are not all.
std::size_t write_from_start(const os::Descriptor& file, std::string_view bytes) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t written = ::pwrite(file.get(), &bytes[done], bytes.size() - done, done);
    if (written <= 0) break;
    done += written;
  }
  return done;
}

// An ACL is one of them.
using Attributes = std::map<std::string, std::string>;

// Nothing if they cannot all be read.
std::optional<Attributes> attributes_of(const os::Descriptor& file) {
  constexpr std::size_t kLargest = 65536;  // Linux allows no more
  std::string names(kLargest, '\0');
  const ssize_t length = ::flistxattr(file.get(), names.data(), names.size());
  if (length < 0) return errno == ENOTSUP ? std::optional(Attributes()) : std::nullopt;
  names.resize(length);
  Attributes attributes;
  for (const std::string_view each : split(names, '\0')) {
    if (each.empty()) continue;
    const std::string name(each);
    std::string value(kLargest, '\0');
    const ssize_t size = ::fgetxattr(file.get(), name.c_str(), value.data(), value.size());
    if (size < 0) return std::nullopt;
    attributes[name] = value.substr(0, size);
  }
  return attributes;
}

// Whether `copy` now differs from `original` only in its bytes and its times.
bool make_equal(const os::Descriptor& copy, const os::Descriptor& original,
                const struct stat& wanted) {
  const std::optional<Attributes> attributes = attributes_of(original);
  if (!attributes || ::fchown(copy.get(), wanted.st_uid, wanted.st_gid) != 0) return false;
  // The folder may have given it an ACL.
  for (const auto& [name, value] : attributes_of(copy).value_or(Attributes())) {
    if (!attributes->contains(name)) ::fremovexattr(copy.get(), name.c_str());
  }
  for (const auto& [name, value] : *attributes)
    ::fsetxattr(copy.get(), name.c_str(), value.data(), value.size(), 0);
  struct stat status {};
  return ::fchmod(copy.get(), wanted.st_mode) == 0 && ::fstat(copy.get(), &status) == 0 &&
         status.st_mode == wanted.st_mode && status.st_uid == wanted.st_uid &&
         status.st_gid == wanted.st_gid && status.st_dev == wanted.st_dev &&
         attributes_of(copy) == attributes;
}

// A whole file beside the one that it is to replace. Renaming it needs no more room.
class StagedFile {
 public:
  explicit StagedFile(const std::string& target)
      : target_(target), path_(parent_path(target) + "/.kernfit-XXXXXX") {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { discard(); }

  // False if it cannot be the equal of the original.
  bool fill(std::string_view bytes, const os::Descriptor& original, const struct stat& status) {
    const os::Descriptor file(::mkostemp(path_.data(), O_CLOEXEC));
    exists_ = file.is_open();
    if (!exists_) return false;
    if (write_from_start(file, bytes) < bytes.size() || ::fsync(file.get()) != 0)
      refuse(target_, io::describe_error(errno));
    return make_equal(file, original, status);
  }

  bool put_in_place() {
    exists_ = ::rename(path_.c_str(), target_.c_str()) != 0;
    return !exists_;
  }

  void discard() {
    if (std::exchange(exists_, false)) ::unlink(path_.c_str());
  }

 private:
  std::string target_;
  std::string path_;
  bool exists_ = false;
};

class Replacement {
 public:
  // Changes nothing yet, but takes the room that is needed.
  Replacement(std::string path, std::string old, std::string fresh)
      : path_(std::move(path)),
        old_(std::move(old)),
        fresh_(std::move(fresh)),
        fresh_copy_(path_),
        old_copy_(path_) {
    os::Descriptor file(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
    struct stat status {};
    if (!file.is_open() || ::fstat(file.get(), &status) != 0)
      refuse(path_, io::describe_error(errno));
    if (status.st_nlink == 1 && fresh_copy_.fill(fresh_, file, status) &&
        old_copy_.fill(old_, file, status))
      return;
    fresh_copy_.discard();
    old_copy_.discard();
    if (((status.st_mode & (S_ISUID | S_ISGID)) != 0 && ::geteuid() != 0) ||
        ::fgetxattr(file.get(), "security.capability", nullptr, 0) >= 0)
      refuse(path_, "writing to it would take away its privileges");
    if (::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, fresh_.size()) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
      refuse(path_, io::describe_error(errno));
    in_place_ = std::move(file);
  }

  const std::string& path() const { return path_; }
  bool is_in_place() const { return in_place_.is_open(); }

  bool make() {
    if (!is_in_place()) return is_renamed_ = fresh_copy_.put_in_place();
    written_ = write_from_start(in_place_, fresh_);
    return written_ == fresh_.size() && ::fsync(in_place_.get()) == 0;
  }

  // Only at the end, so that undoing needs no room.
  bool cut_to_size() const {
    return !is_in_place() ||
           (::ftruncate(in_place_.get(), fresh_.size()) == 0 && ::fsync(in_place_.get()) == 0);
  }

  bool undo() {
    if (!is_in_place()) return !is_renamed_ || old_copy_.put_in_place();
    const std::size_t changed = written_ == fresh_.size() ? old_.size() : written_;
    const std::string_view bytes = std::string_view(old_).substr(0, changed);
    return written_ == 0 || (::ftruncate(in_place_.get(), old_.size()) == 0 &&
                             write_from_start(in_place_, bytes) == bytes.size());
  }

 private:
  std::string path_;
  std::string old_;
  std::string fresh_;
  StagedFile fresh_copy_;
  StagedFile old_copy_;
  os::Descriptor in_place_;
  std::size_t written_ = 0;
  bool is_renamed_ = false;
};

[[noreturn]] void undo_all(std::list<Replacement>& files, const Replacement& failed) {
  const std::string why = io::describe_error(errno);
  std::vector<std::string> changed;
  for (Replacement& file : files) {
    if (!file.undo()) changed.push_back(file.path());
  }
  if (changed.empty()) refuse(failed.path(), why);
  throw std::runtime_error(failed.path() + ": " + why + "; " + join_in_prose(changed) +
                           " could not be put back");
}

// An interruption between two renames would leave half a fix. A limit on the size of files becomes
// an error too.
class SignalsHeld {
 public:
  SignalsHeld() {
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &all, &former_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_{};
};

}  // namespace

void write_edits(subjects::Sources before, const subjects::Sources& after) {
  const SignalsHeld held;
  const std::string root = std::filesystem::canonical(after.shown("."));
  std::list<Replacement> files;
  std::map<std::pair<dev_t, ino_t>, const subjects::SourceFile*> by_identity;
  for (const auto& [path, file] : after.edited()) {
    const std::string real = std::filesystem::canonical(file->shown);
    if (!is_within(real, root)) refuse(file->shown, "it lies outside the project");
    std::string old = before.open(path)->bytes();
    struct stat status {};
    if (::stat(real.c_str(), &status) != 0 || io::File(real).head(old.size() + 1) != old)
      refuse(file->shown, "it has changed since it was read");
    const auto [first, is_new] =
        by_identity.try_emplace({status.st_dev, status.st_ino}, file.get());
    if (first->second->text != file->text)
      refuse(file->shown,
             "it is the same file as " + first->second->shown + ", which needs another edit");
    if (is_new) files.emplace_back(real, std::move(old), file->bytes());
  }
  // What can still run out of room comes first.
  for (const bool in_place : {true, false}) {
    for (Replacement& file : files) {
      if (file.is_in_place() == in_place && !file.make()) undo_all(files, file);
    }
  }
  for (const Replacement& file : files) {
    if (!file.cut_to_size()) undo_all(files, file);
  }
}

}  // namespace kernfit::remedy
