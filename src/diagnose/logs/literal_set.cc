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
constexpr int kFilterBits = 19;
constexpr int kSecondBits = 19;
constexpr int kBucketBits = 16;
constexpr char kCaseBit = 0x20;

// `bytes` starts with a gram, as a little-endian load gives it. The shift drops what follows.
std::size_t hash_of_loaded(std::uint64_t bytes) {
  return ((bytes | 0x2020202020) << 24) * 0x9e3779b97f >> (64 - kFilterBits);
}

std::size_t hash_of(const char* gram) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, gram, kGram);
  return hash_of_loaded(bytes);
}

// Independent of the first.
std::size_t second_hash_of(const char* gram) {
  std::uint32_t last = 0;
  std::memcpy(&last, gram + 1, sizeof last);
  return (last | 0x20202020) * 0xc2b2ae3d27d4eb4f >> (64 - kSecondBits);
}

std::size_t bucket_of(const char* gram) {
  return hash_of(gram) >> (kFilterBits - kBucketBits);
}

}  // namespace

LiteralSet::LiteralSet(std::vector<std::string> literals)
    : literals_(std::move(literals)),
      filter_(std::size_t{1} << kFilterBits),
      second_filter_((std::size_t{1} << kSecondBits) / 64),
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
      filter_[hash_of(&literal[offset])] = 1;
      const std::size_t bit = second_hash_of(&literal[offset]);
      second_filter_[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
  }
}

// One position in fifty passes the first filter by chance, and looking each up is slow.
std::span<std::uint32_t> LiteralSet::drop_chance_hits(const char* batch,
                                                      std::span<std::uint32_t> candidates) const {
  std::size_t count = 0;
  for (const std::uint32_t at : candidates) {
    const std::size_t bit = second_hash_of(batch + at);
    candidates[count] = at;
    count += second_filter_[bit / 64] >> bit % 64 & 1;
  }
  return candidates.first(count);
}

void LiteralSet::find(std::string_view text,
                      const std::function<void(std::size_t, std::size_t)>& found) const {
  const auto same = [](char a, char b) { return (a | kCaseBit) == (b | kCaseBit); };
  const std::uint8_t* filter = filter_.data();
  const std::size_t step = kBatch * kStride;
  std::array<std::uint32_t, kBatch> candidates{};
  for (std::size_t start = 0; start + kGram <= text.size(); start += step) {
    const char* batch = &text[start];
    std::size_t count = 0;
    const auto sift = [&](std::uint32_t at, std::size_t hash) {
      candidates[count] = at;
      count += filter[hash];
    };
    if (start + step + sizeof(std::uint64_t) <= text.size()) {
      // This loop takes nearly all the time, and has no branch to mispredict.
#pragma GCC unroll 8
      for (std::uint32_t at = 0; at < step; at += kStride) {
        std::uint64_t bytes = 0;
        std::memcpy(&bytes, batch + at, sizeof bytes);
        sift(at, hash_of_loaded(bytes));
      }
    } else {
      for (std::uint32_t at = 0; at < step && start + at + kGram <= text.size(); at += kStride)
        sift(at, hash_of(batch + at));
    }
    for (const std::uint32_t candidate :
         drop_chance_hits(batch, std::span(candidates).first(count))) {
      const std::size_t at = start + candidate;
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
