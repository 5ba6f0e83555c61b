// A log as its program wrote it: without colours, progress bars, and what Docker, journald, Slurm
// and the like put before each line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/secrets/secrets.h"
#include "diagnose/logs/excerpt.h"
#include "model/observations.h"

namespace kernfit::diagnose {

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class LogText {
 public:
  explicit LogText(const std::vector<Passage>& passages);

  // No line is empty, and blanks come singly.
  const std::string& str() const { return text_; }
  std::string_view at(Span span) const {
    return std::string_view(text_).substr(span.begin, span.end - span.begin);
  }
  // At most `length` bytes on either side of a position.
  std::string_view before(std::size_t position, std::size_t length) const;
  std::string_view after(std::size_t position, std::size_t length) const;
  // The span with the rest of its lines, as far as they are short, and without secrets.
  LogLine quote(Span span) const;

 private:
  std::string text_;
  std::vector<std::pair<std::size_t, std::size_t>> line_numbers_;  // from each offset on
  mutable std::optional<SecretValues> secrets_;  // sought when the first line is quoted
};

}  // namespace kernfit::diagnose
