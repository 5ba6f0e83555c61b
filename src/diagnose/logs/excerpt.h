// Keeps what matters of a log of any size, in bounded memory: its start, its end, and the text
// around the first few occurrences of each phrase that belongs to a known message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/logs/literal_set.h"

namespace kernfit::diagnose {

struct Passage {
  std::size_t first_line = 1;
  std::string text;
};

class Excerpt {
 public:
  explicit Excerpt(std::vector<std::string> phrases);

  void add(std::string_view text);
  // While hurried, it does not search stretches that lack words such as "error".
  void hurry(bool is_hurried) { is_hurried_ = is_hurried; }
  bool holds_any(const LiteralSet& phrases) const;
  std::vector<Passage> finish();
  // False if passages with known phrases had to be left out.
  bool is_complete() const { return is_complete_; }

 private:
  void sift();
  void keep_to(std::size_t end);
  void skip_to(std::size_t end);

  LiteralSet phrases_;
  std::vector<int> times_kept_;
  std::vector<Passage> passages_;
  std::size_t kept_bytes_ = 0;
  bool is_complete_ = true;
  bool is_hurried_ = false;

  std::string pending_;
  std::size_t passed_ = 0;  // this much of `pending_` has been kept or skipped
  std::size_t line_ = 1;    // at that point
  bool is_in_passage_ = false;
};

}  // namespace kernfit::diagnose
