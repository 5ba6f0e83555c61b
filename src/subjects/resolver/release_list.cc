#include "subjects/resolver/release_list.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "base/sizes.h"
#include "base/text.h"
#include "model/package.h"

namespace kernfit::subjects {
namespace {

std::string fetch_page(const std::string& address, const io::HttpSettings& http) {
  const std::unique_ptr<io::HttpResponse> response = io::http_request(
      {io::Url::parse(address), {"Accept: application/vnd.pypi.simple.v1+json, text/html;q=0.1"}},
      http);
  if (response->status() == 404) return "";
  if (response->status() != 200)
    throw ReadError(io::shown_url(address) + ": the server answers " +
                    std::to_string(response->status()));
  std::string page;
  std::string block(64 * kKiB, '\0');
  while (const std::size_t got = response->read(block)) {
    page.append(block, 0, got);
    if (page.size() > 64 * kMiB) throw TooLarge("a page of the index is over 64 MiB");
  }
  return page;
}

// Each file's name and date. An index answers in JSON or in HTML, as it likes.
std::map<std::string, std::string> files_on_page(const std::string& page) {
  static const RE2 kLink(R"((?i)<a\s([^>]*)>\s*([^<\s]+))");
  static const RE2 kDate(R"(upload-time="([\d-]{10}))");
  std::map<std::string, std::string> files;
  if (!trim(page).starts_with('{')) {
    re2::StringPiece rest(page);
    for (std::string fields, name; RE2::FindAndConsume(&rest, kLink, &fields, &name);) {
      if (!contains(fields, "data-yanked")) RE2::PartialMatch(fields, kDate, &files[name]);
    }
    return files;
  }
  // Each file is dropped once it is seen, since a page may list tens of thousands.
  const auto take = [&](int depth, nlohmann::json::parse_event_t event, nlohmann::json& file) {
    if (depth != 2 || event != nlohmann::json::parse_event_t::object_end) return depth < 4;
    if (file["filename"].is_string() && (file["yanked"].is_null() || file["yanked"] == false))
      files[file["filename"]] = file["upload-time"].is_string()
                                    ? file["upload-time"].get<std::string>().substr(0, 10)
                                    : "";
    return false;
  };
  if (nlohmann::json::parse(page, take, false).is_discarded())
    throw ReadError("a page of the index is not valid JSON");
  return files;
}

bool wheel_suits(const std::string& file, const LibraryVersion& python, const Platform& platform) {
  static const RE2 kTags(R"(.*-([\w.]+)-([\w.]+)-([\w.]+)\.whl)");
  static const RE2 kMinor(R"(^cp3(\d+))");
  std::string pythons, abi, systems;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(file, kTags, &pythons, &abi, &systems)) return false;
  int minor = 0;
  const bool has_python =
      RE2::PartialMatch(pythons, kMinor, &minor)
          ? minor == python.parts.at(1) || (minor < python.parts.at(1) && abi == "abi3")
          : contains(pythons, "py3");
  const bool is_arm = platform.cpu == "arm64";
  const bool has_system =
      platform.is_windows()
          ? contains(systems, is_arm ? "win_arm64" : "win_amd64")
          : contains(systems, "linux") && contains(systems, is_arm ? "aarch64" : "x86_64");
  return has_python && (has_system || systems == "any");
}

}  // namespace

std::vector<int> key_of_release(const std::string& version) {
  static const RE2 kPost(R"(\.post(\d+))");
  constexpr std::size_t kParts = 5;
  std::vector<int> key = release_of(version).parts;
  key.resize(kParts);
  key.push_back(-1);
  RE2::PartialMatch(version, kPost, &key.back());
  return key;
}

void add_listed_releases(const std::string& index, const std::string& name,
                         const LibraryVersion& python, const Platform& platform,
                         const io::HttpSettings& http, ReleaseList& releases) {
  static const RE2 kVersion(R"(^[\w.-]+?-(\d+(?:\.\d+)*(?:\.post\d+)?)(?:-|\.tar|\.zip))");
  const std::string address = index + (index.ends_with('/') ? "" : "/") + name + "/";
  for (const auto& [file, date] : files_on_page(fetch_page(address, http))) {
    std::string version;
    if (!RE2::PartialMatch(file, kVersion, &version)) continue;
    ListedRelease& release =
        releases.try_emplace(key_of_release(version), ListedRelease{version, date}).first->second;
    release.date = std::min(release.date, date);
    release.has_wheel = release.has_wheel || wheel_suits(file, python, platform);
  }
}

}  // namespace kernfit::subjects
