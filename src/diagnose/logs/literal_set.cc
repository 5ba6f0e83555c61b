#include "diagnose/logs/literal_set.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kStride = 3;
constexpr std::size_t kGram = 5;
constexpr std::size_t kBatch = 1024;
constexpr int kFilterBits = 20;
constexpr int kBucketBits = 16;
constexpr char kCaseBit = 0x20;

std::size_t hash_of(const char* gram) {
  std::uint32_t first = 0;
  std::memcpy(&first, gram, sizeof first);
  const std::uint64_t folded =
      (std::uint64_t{first} << 8 | static_cast<unsigned char>(gram[4])) | 0x2020202020;
  return folded * 0x9e3779b97f4a7c15 >> (64 - kFilterBits);
}

std::size_t bucket_of(const char* gram) {
  return hash_of(gram) >> (kFilterBits - kBucketBits);
}

}  // namespace

LiteralSet::LiteralSet(std::vector<std::string> literals)
    : literals_(std::move(literals)),
      filter_((std::size_t{1} << kFilterBits) / 64),
      buckets_(std::size_t{1} << kBucketBits) {
  // A string is indexed by three neighbouring grams (short substrings), and any three will do. The
  // rarest are chosen, because what is common in these strings, such as "cuda ", is common in logs
  // too.
  std::vector<std::uint16_t> frequency(buckets_.size());
  for (const std::string& literal : literals_) {
    for (std::size_t at = 0; at + kGram <= literal.size(); ++at)
      ++frequency[bucket_of(&literal[at])];
  }
  for (std::uint32_t index = 0; index < literals_.size(); ++index) {
    const std::string& literal = literals_[index];
    if (literal.size() < kShortest) continue;
    const auto commonness = [&](std::size_t first) {
      return frequency[bucket_of(&literal[first])] + frequency[bucket_of(&literal[first + 1])] +
             frequency[bucket_of(&literal[first + 2])];
    };
    std::uint32_t rarest = 0;
    for (std::uint32_t first = 1; first + kShortest <= literal.size(); ++first) {
      if (commonness(first) < commonness(rarest)) rarest = first;
    }
    for (std::uint32_t offset = rarest; offset < rarest + kStride; ++offset) {
      std::uint32_t& bucket = buckets_[bucket_of(&literal[offset])];
      entries_.push_back({index, offset, bucket});
      bucket = entries_.size();
      const std::size_t bit = hash_of(&literal[offset]);
      filter_[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
  }
}

void LiteralSet::find(std::string_view text,
                      const std::function<void(std::size_t, std::size_t)>& found) const {
  const auto same = [](char a, char b) { return (a | kCaseBit) == (b | kCaseBit); };
  const std::uint64_t* filter = filter_.data();
  std::array<std::uint32_t, kBatch> file_contexts{};
  for (std::size_t start = 0; start + kGram <= text.size(); start += kBatch * kStride) {
    // This loop takes nearly all the time, and has no branch to mispredict.
    const std::size_t length = std::min(kBatch * kStride, text.size() - kGram + 1 - start);
    const char* batch = &text[start];
    std::size_t count = 0;
    for (std::uint32_t at = 0; at < length; at += kStride) {
      const std::size_t bit = hash_of(batch + at);
      file_contexts[count] = at;
      count += filter[bit / 64] >> bit % 64 & 1;
    }
    for (const std::uint32_t file_context : std::span(file_contexts).first(count)) {
      const std::size_t at = start + file_context;
      for (std::uint32_t next = buckets_[bucket_of(&text[at])]; next != 0;) {
        const Entry& entry = entries_[next - 1];
        next = entry.next;
        if (entry.offset > at) continue;
        const std::string& literal = literals_[entry.literal];
        if (std::ranges::equal(text.substr(at - entry.offset, literal.size()), literal, same))
          found(entry.literal, at - entry.offset);
      }
    }
  }
}

}  // namespace kernfit::diagnose
