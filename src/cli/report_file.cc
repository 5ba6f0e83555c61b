// The file that --report names. A slip such as `--report *.so` must cost no file, so only an empty
// file or an earlier report is overwritten, and never one that this command reads.
#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "base/paths.h"
#include "cli/commands.h"
#include "io/file.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

bool is_same_inode(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool is_open_as(int descriptor, const struct stat& file) {
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 && is_same_inode(status, file);
}

bool is_named_input(const struct stat& file, const Options& options) {
  std::vector<std::string> paths = {options.config, options.log,
                                    options.subjects.python.value_or("")};
  for (const auto* some : {&options.subjects.paths, &options.targets.inventories, &options.command})
    paths.insert(paths.end(), some->begin(), some->end());
  return is_open_as(STDIN_FILENO, file) || std::ranges::any_of(paths, [&](const std::string& path) {
           struct stat status {};
           return ::stat(path.c_str(), &status) == 0 && is_same_inode(status, file);
         });
}

// Even an empty file may be part of a project, as one that a list includes. An empty .json is
// rather what an interrupted run has left.
bool may_be_read_with_subject(const Options& options) {
  std::error_code ignored;
  const std::string real = std::filesystem::canonical(options.report, ignored);
  const auto is_declaration = [](const std::string& path) {
    return subjects::read_project(path, {}, Knowledge()).has_value();
  };
  const auto holds_it = [&](const std::string& subject) {
    const std::filesystem::path path = std::filesystem::canonical(subject, ignored);
    if (std::filesystem::is_directory(path, ignored)) return is_within(real, path.string());
    return std::filesystem::is_regular_file(path, ignored) &&
           is_within(real, path.parent_path().string()) && is_declaration(path);
  };
  return std::ranges::any_of(options.subjects.paths, holds_it) &&
         (!real.ends_with(".json") || is_declaration(real));
}

// By its first two keys, which tell it from the output of `host` and from other people's JSON.
bool is_earlier_report(const std::string& path) {
  constexpr std::size_t kEnough = 256;
  static const RE2 kStart(R"re(^\s*\{\s*"schema"\s*:\s*\d+\s*,\s*"(verdict|target)"\s*:)re");
  try {
    return RE2::PartialMatch(io::File(path).head(kEnough), kStart);
  } catch (const ReadError&) {
    return false;
  }
}

// Whether the path is that of a descriptor which the caller has opened for writing.
bool is_handed_over(const std::string& path) {
  static const RE2 kDescriptor(R"((?:/dev|/proc/self)/fd/(\d+))");
  int number = -1;
  return RE2::FullMatch(path, kDescriptor, &number) &&
         (::fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// Gives the flags with which it may be opened.
int check_report_path(const Options& options) {
  const auto refuse = [&](const std::string& what) {
    throw UsageError("--report " + options.report + ": " + what +
                     ", so it is not overwritten; name a new file");
  };
  struct stat status {};
  if (::stat(options.report.c_str(), &status) != 0) return O_CREAT;
  if (S_ISBLK(status.st_mode)) refuse("it is a disk");
  if (!S_ISREG(status.st_mode)) return 0;
  if (is_named_input(status, options)) refuse("it is one of the inputs");
  // The shell has emptied it already, unless it was told to append.
  const bool is_standard = options.report == "/dev/stdout" || options.report == "/dev/stderr";
  if (is_standard || is_handed_over(options.report)) return O_APPEND;
  if (status.st_size == 0 && may_be_read_with_subject(options))
    refuse("it may be one of the inputs");
  if (status.st_size > 0 && !is_earlier_report(options.report))
    refuse("it exists, and is not an earlier report");
  return O_TRUNC;
}

}  // namespace

os::Descriptor open_report(const Options& options) {
  constexpr mode_t kForAll = 0666;
  if (options.report.empty()) return os::Descriptor();
  os::Descriptor file(
      ::open(options.report.c_str(), O_WRONLY | O_CLOEXEC | check_report_path(options), kForAll));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0)
    throw UsageError(options.report + ": " + io::describe_error(errno));
  // With a position of its own, the report and the other output would overwrite each other.
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    if (S_ISREG(status.st_mode) && standard != file.get() && is_open_as(standard, status))
      return os::Descriptor(::fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
  return file;
}

void save_report(const os::Descriptor& file, const std::string& json, const Options& options) {
  for (std::string_view rest = json; file.is_open() && !rest.empty();) {
    const ssize_t written = ::write(file.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      throw UsageError(options.report + ": " + io::describe_error(errno));
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

}  // namespace kernfit::cli
