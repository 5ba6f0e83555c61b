// The file that --report names.
#include <fcntl.h>

#include <cerrno>

#include "cli/commands.h"
#include "files/file.h"
#include "readers/named_target.h"

namespace kernfit {

Descriptor open_report(const Options& options) {
  constexpr mode_t kForAll = 0666;
  if (options.report.empty()) return Descriptor();
  Descriptor file(
      ::open(options.report.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kForAll));
  if (!file.is_open()) throw UsageError(options.report + ": " + describe_error(errno));
  return file;
}

void save_report(const Descriptor& file, const std::string& json, const Options& options) {
  errno = ENOSPC;  // what a short write means
  if (file.is_open() && ::write(file.get(), json.data(), json.size()) != std::ssize(json))
    throw UsageError(options.report + ": " + describe_error(errno));
}

}  // namespace kernfit
