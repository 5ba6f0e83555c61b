#include "subjects/wheels/wheel_store.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "io/digest.h"
#include "io/file.h"
#include "os/parallel.h"
#include "subjects/binaries/archive_volume.h"
#include "subjects/binaries/stored_facts.h"

namespace kernfit::subjects {

WheelStore::WheelStore(io::HttpSettings http, const Knowledge& knowledge)
    : http_(std::move(http)),
      knowledge_(knowledge),
      cache_("wheels", {http_.variables}, knowledge.overlay_contents()) {
  cache_.trim(256 * kMiB);
}

void require_sha256(const io::ByteSource& source, const std::string& expected) {
  io::Hash hash(io::HashKind::kSha256);
  for (std::uint64_t at = 0; at < source.size(); at += kMiB)
    hash.add(source.read({at, std::min<std::uint64_t>(kMiB, source.size() - at)}, "its content"));
  if (io::to_hex(hash.finish()) != to_lower(expected))
    throw ReadError("it does not have the SHA-256 that the index states");
}

WheelFacts WheelStore::read(const Release& release, bool reads_code) {
  // Up to this size, asking for parts would take more requests than it saves bytes.
  constexpr std::uint64_t kSmallWheel = 512 * kKiB;
  constexpr std::uint64_t kLargestSource = 256 * kMiB;
  const bool is_source = release.form == Release::Form::kSource;
  const bool is_large = reads_code && (release.size == 0 || release.size > 8 * kMiB);
  if (is_large) large_reads_.acquire();
  const std::shared_ptr<void> turn(nullptr, [&](void*) { large_reads_.release(is_large ? 1 : 0); });

  const std::unique_ptr<io::ByteSource> file = open_subject(release.address, http_);
  if (release.size != 0 && file->size() != release.size)
    throw ReadError("it does not have the size that the index states");
  if (is_source && file->size() > kLargestSource) throw TooLarge("it is over 256 MiB");
  const bool is_small = file->size() <= kSmallWheel;
  const std::string whole = is_small ? file->head(file->size()) : "";
  const io::MemorySource in_memory(whole);
  const io::ByteSource& source = is_small ? static_cast<const io::ByteSource&>(in_memory) : *file;
  // A server that offers no ranges has sent all of it.
  const bool is_whole = is_small || dynamic_cast<const io::File*>(file.get()) != nullptr;
  if (is_whole && !release.sha256.empty()) require_sha256(source, release.sha256);
  return is_source ? read_source_archive(source) : read_wheel(source, reads_code, knowledge_);
}

SharedFacts WheelStore::find_or_read(const Release& release, bool reads_code) {
  if (std::optional<WheelFacts> facts = shipped_.find(release.sha256))
    return std::make_shared<WheelFacts>(std::move(*facts));
  // Parts cannot be held against the digest, so what one server sent says nothing about another's.
  const std::string key =
      release.sha256 + io::shown_url(release.address) + (reads_code ? "" : " needs");
  const bool is_identified = !release.sha256.empty();
  if (const auto stored = is_identified ? cache_.load(key) : std::nullopt)
    return std::make_shared<WheelFacts>(load_wheel_facts(unpack_stored(*stored)));
  try {
    auto facts = std::make_shared<WheelFacts>(read(release, reads_code));
    if (is_identified) cache_.store(key, pack_for_storing(store_wheel_facts(*facts), 1));
    return facts;
  } catch (const ReadError& error) {
    throw ReadError(std::string(file_name(shown_subject(release.address))) + ": " + error.what());
  }
}

std::vector<SharedFacts> WheelStore::facts_of(const std::vector<Release>& releases) {
  constexpr std::size_t kRequestsAtOnce = 12;
  // Small ones go first, since large ones wait for their turn.
  std::vector<std::size_t> order(releases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return releases[index].size; });
  std::vector<SharedFacts> facts(releases.size());
  for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = known_[releases[i].address];
  os::concurrent_for(order.size(), kRequestsAtOnce, [&](std::size_t i) {
    const Release& release = releases[order[i]];
    if (!facts[order[i]])
      facts[order[i]] =
          find_or_read(release, !knowledge_.catalogue().is_plain_package(release.name));
  });
  for (std::size_t i = 0; i < facts.size(); ++i) known_[releases[i].address] = facts[i];
  return facts;
}

}  // namespace kernfit::subjects
