#include "io/cache.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "io/digest.h"
#include "io/file.h"
#include "io/temporary_file.h"
#include "os/system.h"

namespace kernfit::io {
namespace {

using FileClock = std::filesystem::file_time_type::clock;
constexpr std::size_t kCacheDigestSize = 32;

std::string cache_root(const os::Environment& variables) {
  if (const std::optional<std::string> named = variables.get("KERNFIT_CACHE")) return *named;
  if (const std::string base = variables.get("XDG_CACHE_HOME").value_or(""); !base.empty())
    return base + "/kernfit";
  const std::string home = variables.get("HOME").value_or("");
  return home.empty() ? "" : home + "/.cache/kernfit";
}

const std::string& digest_of_own_program() {
  static const std::string digest = [] {
    const File own(os::own_program());
    Hash hash(HashKind::kSha256);
    for (std::uint64_t at = 0; at < own.size(); at += kMiB)
      hash.add(own.read({at, std::min<std::uint64_t>(kMiB, own.size() - at)}, "kernfit"));
    return hash.finish();
  }();
  return digest;
}

}  // namespace

Cache::Cache(const std::string& name, const os::Environment& variables, std::string_view variant) {
  const std::string root = cache_root(variables);
  if (root.empty()) return;
  std::error_code error;
  const std::string folder = std::filesystem::absolute(root, error) / name;
  // It holds text from private images and packages, so only its owner may read it.
  if (std::filesystem::create_directories(folder, error))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  if (!os::has_access(folder, os::Access::kWrite)) return;
  try {
    salt_ = digest_of_own_program() + sha256(variant);
    folder_ = folder;
  } catch (const ReadError&) {
    // Without /proc, kernfit cannot tell its own files from another build's.
  }
}

std::string Cache::path_for(const std::string& key) const {
  return folder_ + "/" + to_hex(sha256(salt_ + key)) + ".kernfit";
}

bool Cache::touch(const std::string& path) {
  std::error_code error;
  std::filesystem::last_write_time(path, FileClock::now(), error);
  return !error;
}

std::optional<std::string> Cache::load(const std::string& key,
                                       std::optional<std::chrono::seconds> lifetime) const {
  if (!is_usable()) return std::nullopt;
  const std::string path = path_for(key);
  std::error_code error;
  const auto age = FileClock::now() - std::filesystem::last_write_time(path, error);
  if (error || (lifetime && (age > *lifetime || age < -*lifetime))) return std::nullopt;
  if (!lifetime) touch(path);
  try {
    const File file(path);
    const std::string digest = file.read({0, kCacheDigestSize}, "its digest");
    std::string bytes = file.read({digest.size(), file.size() - digest.size()}, "its content");
    if (sha256(bytes) == digest) return bytes;
  } catch (const ReadError&) {
    // It is stored again.
  }
  return std::nullopt;
}

void Cache::store(const std::string& key, std::string_view bytes) const {
  if (!is_usable()) return;
  try {
    TemporaryFile file = TemporaryFile::to_become(path_for(key));
    file.write(sha256(bytes));
    file.write(bytes);
    file.finish();
  } catch (const ReadError&) {
    return;
  }
}

void Cache::trim(std::uint64_t most_bytes) const {
  if (!is_usable()) return;
  namespace fs = std::filesystem;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().extension() == ".kernfit")
      files.emplace_back(entry->last_write_time(ignored), entry->path());
  }
  std::sort(files.rbegin(), files.rend());
  const auto oldest = FileClock::now() - std::chrono::days(30);
  std::uint64_t total = 0;
  for (const auto& [time, path] : files) {
    total += os::status_of(path).value_or(os::FileStatus()).size;
    if (time < oldest || total > most_bytes) fs::remove(path, ignored);
  }
}

}  // namespace kernfit::io
