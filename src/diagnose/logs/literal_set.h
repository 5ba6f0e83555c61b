#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::diagnose {

// Finds thousands of strings in one pass, whatever their case, at gigabytes a second. It looks only
// at every third position, which is enough: wherever a string of seven bytes lies, one of its
// five-byte substrings starts at such a position.
class LiteralSet {
 public:
  static constexpr std::size_t kShortest = 7;

  // Shorter strings are never found.
  explicit LiteralSet(std::vector<std::string> literals);

  std::size_t size() const { return literals_.size(); }
  // Gives each string's index and position, in nearly ascending order.
  void find(std::string_view text,
            const std::function<void(std::size_t, std::size_t)>& found) const;

 private:
  struct Entry {
    std::uint32_t literal;
    std::uint32_t offset;
    std::uint32_t next;  // in its bucket, counted from 1
  };

  std::span<std::uint32_t> drop_chance_hits(const char* batch,
                                            std::span<std::uint32_t> candidates) const;

  std::vector<std::string> literals_;
  std::vector<Entry> entries_;
  std::vector<std::uint8_t> filter_;  // a flag for each hash, small enough to stay in the cache
  std::vector<std::uint64_t> second_filter_;
  std::vector<std::uint32_t> buckets_;
};

}  // namespace kernfit::diagnose
