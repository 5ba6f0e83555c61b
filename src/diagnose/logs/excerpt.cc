#include "diagnose/logs/excerpt.h"

#include "diagnose/logs/wide_scan.h"
#include "io/bytes.h"

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kEdge = 256 * kKiB;  // kept at the start and at the end
constexpr std::size_t kSiftedFrom = kMiB;
constexpr std::size_t kBefore = 4 * kKiB;
constexpr std::size_t kAfter = 2 * kKiB;
constexpr int kTimesEach = 4;
constexpr std::size_t kMostKept = 6 * kMiB;

}  // namespace

Excerpt::Excerpt(std::vector<std::string> phrases)
    : phrases_(std::move(phrases)), times_kept_(phrases_.size()) {}

void Excerpt::add(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += kEdge) {
    pending_ += text.substr(at, kEdge);
    if (pending_.size() > kSiftedFrom) sift();
  }
}

void Excerpt::keep_to(std::size_t end) {
  if (end <= passed_) return;
  const std::string_view text = std::string_view(pending_).substr(passed_, end - passed_);
  if (!is_in_passage_) passages_.push_back({line_, ""});
  is_in_passage_ = true;
  passages_.back().text += text;
  kept_bytes_ += text.size();
  line_ += count_lines(text);
  passed_ = end;
}

void Excerpt::skip_to(std::size_t end) {
  if (end <= passed_) return;
  // Cut at a space, so that half a version number is not read as a whole one.
  if (is_in_passage_) {
    std::string& text = passages_.back().text;
    text.resize(text.find_last_of(" \n") + 1);
  }
  is_in_passage_ = false;
  line_ += count_lines(std::string_view(pending_).substr(passed_, end - passed_));
  passed_ = end;
}

void Excerpt::sift() {
  if (passages_.empty()) keep_to(kEdge);
  const std::size_t end = pending_.size() - kEdge;
  // The next round starts kBefore earlier, and finds the phrases that cross this end.
  const std::string_view text = std::string_view(pending_).substr(0, end);
  const auto keep_around = [&](std::size_t phrase, std::size_t at) {
    if (times_kept_[phrase] == kTimesEach || at + kAfter / 2 < passed_) return;
    ++times_kept_[phrase];
    is_complete_ = is_complete_ && kept_bytes_ < kMostKept;
    if (!is_complete_) return;
    skip_to(at - std::min(at, kBefore));
    keep_to(at + kAfter);
  };
  if (!is_hurried_ || may_hold_error(text)) phrases_.find(text, keep_around);
  skip_to(end - kBefore);
  pending_.erase(0, end - kBefore);
  passed_ -= end - kBefore;
}

bool Excerpt::holds_any(const LiteralSet& phrases) const {
  bool is_found = false;
  const auto note = [&](std::size_t, std::size_t) { is_found = true; };
  for (const Passage& passage : passages_) phrases.find(passage.text, note);
  phrases.find(pending_, note);
  return is_found;
}

std::vector<Passage> Excerpt::finish() {
  keep_to(pending_.size());
  return std::move(passages_);
}

}  // namespace kernfit::diagnose
