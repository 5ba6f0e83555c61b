#include "diagnose/logs/wide_scan.h"

#include <algorithm>
#include <cstring>

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kLanes = 16;
using Lanes = signed char __attribute__((vector_size(kLanes)));

Lanes lanes_at(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

// A comparison gives -1 in each lane where it holds.
std::size_t count_of(Lanes sums) {
  int count = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) count -= sums[lane];
  return static_cast<std::size_t>(count);
}

Lanes errors_at(const char* bytes) {
  constexpr signed char kLower = 0x20;
  const Lanes first = lanes_at(bytes) | kLower;
  const Lanes second = lanes_at(bytes + 1) | kLower;
  const Lanes third = lanes_at(bytes + 2) | kLower;
  return ((first == 'r') & (second == 'r')) | ((first == 'n') & (second == 'v') & (third == 'a')) |
         ((first == 'f') & (second == 'a') & ((third == 'i') | (third == 'l')));
}

}  // namespace

std::size_t count_lines(std::string_view text) {
  constexpr std::size_t kBlock = 127 * kLanes;  // no lane can overflow
  std::size_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    Lanes sums{};
    for (std::size_t at = 0; at < kBlock; at += kLanes) sums += lanes_at(&text[at]) == '\n';
    count += count_of(sums);
  }
  return count + static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

bool may_hold_error(std::string_view text) {
  constexpr std::size_t kRead = kLanes + 2;
  if (text.size() < kRead) return true;
  Lanes found = errors_at(&text[text.size() - kRead]);
  for (std::size_t at = 0; at + kRead <= text.size(); at += kLanes) found |= errors_at(&text[at]);
  return count_of(found) > 0;
}

}  // namespace kernfit::diagnose
